#include "profiler/agent/signal/modules/module_log.hpp"

#include <climits>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <string_view>

#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/python/interpreters.hpp"

namespace callsift::agent {
namespace {

using Role = protocol::ModuleEntry::Role;

// A forked child logs its modules again, and by then may have no /proc to ask.
constinit std::array<char, PATH_MAX> executable_path{};
constinit std::size_t executable_path_size = 0;

// The kernel knows the path of every mapped file, whatever folder the program is in by now.
long mapped_path(std::uint64_t begin, std::uint64_t end, char* out) {
  constexpr std::string_view kFolder = "/proc/self/map_files/";
  std::array<char, kFolder.size() + 2 * 16 + 2> link{};
  std::memcpy(link.data(), kFolder.data(), kFolder.size());
  char* dash = std::to_chars(&link[kFolder.size()], &link[kFolder.size() + 16], begin, 16).ptr;
  *dash = '-';
  std::to_chars(dash + 1, dash + 17, end, 16);
  return system_call(SYS_readlink, link.data(), out, PATH_MAX);
}

std::size_t write_path(const unwinder::CodeModule& module, const unwinder::LoadedElf& elf,
                       const char* name, Role role, char* out) {
  if (role == Role::executable && executable_path_size != 0) {
    std::memcpy(out, executable_path.data(), executable_path_size);
    return executable_path_size;
  }
  if (name[0] != '/' && role != Role::vdso) {
    long size = mapped_path(module.begin, elf.first_mapping_end, out);
    if (size <= 0 && role == Role::executable) {
      size = system_call(SYS_readlink, "/proc/self/exe", out, PATH_MAX);
    }
    if (size > 0 && role == Role::executable) {
      executable_path_size = size;
      std::memcpy(executable_path.data(), out, size);
    }
    if (size > 0) return size;
  }
  const std::size_t size = std::min<std::size_t>(std::strlen(name), PATH_MAX);
  std::memcpy(out, name, size);  // NOLINT(bugprone-not-null-terminated-result): it has a length
  return size;
}

}  // namespace

bool append_to_module_log(unwinder::Target& memory, const unwinder::CodeModule& module,
                          const unwinder::LoadedElf& elf, const char* name, Role role) {
  protocol::Header& header = *shared_header();
  const std::uint32_t used = header.module_log_used.load(std::memory_order_relaxed);
  if (used + sizeof(protocol::ModuleEntry) + PATH_MAX > header.module_log.size()) {
    report(protocol::Trouble::too_many_modules);
    return false;
  }
  protocol::ModuleEntry entry{
      .bias = elf.bias, .begin = module.begin, .end = elf.end, .index = module.index, .role = role};
  if (elf.build_id_size <= entry.build_id.size() &&
      read_bytes(memory, elf.build_id, entry.build_id.data(), elf.build_id_size)) {
    entry.build_id_size = static_cast<std::uint8_t>(elf.build_id_size);
  }
  entry.python = look_for_python(memory, elf, module.index);
  char* place = reinterpret_cast<char*>(&header.module_log[used]);
  entry.path_size =
      static_cast<std::uint16_t>(write_path(module, elf, name, role, place + sizeof entry));
  std::memcpy(place, &entry, sizeof entry);
  header.module_log_used.store(used + protocol::size_in_log(entry), std::memory_order_release);
  return true;
}

}  // namespace callsift::agent

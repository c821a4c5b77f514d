#include "profiler/agent/waits/shared_objects.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <charconv>

#include "profiler/agent/signal/system_call.hpp"
#include "profiler/agent/sparse_memory.hpp"
#include "profiler/protocol/shared_file.hpp"

namespace callsift::agent {
namespace {

struct SharedRange {
  std::atomic<std::uint64_t> begin;  // 0 while the entry is free
  std::atomic<std::uint64_t> size;
  std::atomic<std::uint64_t> base;
};

// Objects in further ones pass for private.
constinit std::array<SharedRange, 64> shared_ranges{};

std::span<SharedRange> ranges_in_use() {
  return std::span(shared_ranges).first(shared_ranges_used.load(std::memory_order_relaxed));
}

// In another PID namespace the path may be a stranger's, so the file's name is checked first.
long open_recorders_table(const protocol::Ticket& ticket, const protocol::Terms& terms) {
  std::array<char, 64> path{"/proc/"}, wanted{"/memfd:"}, found{};
  char* end = std::to_chars(&path[6], &path[24], terms.recorder_pid).ptr;
  end = std::ranges::copy(std::string_view("/fd/"), end).out;
  std::to_chars(end, &path.back(), terms.session_table);
  end = std::ranges::copy(protocol::kMemoryNamePrefix, &wanted[7]).out;
  end = std::copy_n(to_text(ticket).data(), protocol::kSocketNameDigits, end);
  system_call(SYS_readlink, path.data(), found.data(), found.size());
  if (!std::equal(wanted.data(), end, found.data())) return -1;
  return system_call(SYS_openat, AT_FDCWD, path.data(), O_RDWR | O_CLOEXEC);
}

}  // namespace

constinit protocol::SessionTable* session_table = nullptr;
constinit std::atomic<std::uint32_t> shared_ranges_used{0};

bool find_session_table(const protocol::Ticket& ticket, const protocol::Terms& terms) {
  const long file = open_recorders_table(ticket, terms);
  const long table = system_call(SYS_mmap, 0, sizeof *session_table, PROT_READ | PROT_WRITE,
                                 MAP_SHARED | (file < 0 ? MAP_ANONYMOUS : 0), file, 0);
  if (file >= 0) system_call(SYS_close, file);
  if (table < 0) return false;
  system_call(SYS_madvise, table, sizeof *session_table, MADV_DONTDUMP);
  session_table = reinterpret_cast<protocol::SessionTable*>(table);
  keep_unlocked(session_table, sizeof *session_table);
  return true;
}

std::uint64_t hash_of(std::span<const char> bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;  // FNV-1a
  for (const char byte : bytes) hash = (hash ^ static_cast<std::uint8_t>(byte)) * 0x100000001b3;
  return hash;
}

void note_shared_memory(std::uint64_t address, std::uint64_t size, std::uint64_t base) {
  forget_shared_memory(address, size);
  for (std::uint32_t index = 0; index < shared_ranges.size(); ++index) {
    SharedRange& range = shared_ranges[index];
    if (std::uint64_t free = 0; !range.begin.compare_exchange_strong(free, address)) continue;
    range.base = base;
    range.size = size;
    if (shared_ranges_used <= index) shared_ranges_used = index + 1;
    return;
  }
}

// Only a fork can share memory that has no file, and that keeps the address.
void note_shared_mapping(std::uint64_t address, std::uint64_t size, int file,
                         std::uint64_t offset) {
  struct stat status {};
  const bool has_file =
      file >= 0 && system_call(SYS_newfstatat, file, "", &status, AT_EMPTY_PATH) == 0;
  note_shared_memory(address, size,
                     has_file && S_ISREG(status.st_mode)
                         ? key_of(KeyOf::memory, status.st_dev, status.st_ino) + offset
                         : key_of(KeyOf::memory, address, system_call(SYS_getpid)));
}

void forget_shared_memory(std::uint64_t address, std::uint64_t size) {
  for (SharedRange& range : ranges_in_use()) {
    if (range.begin < address || range.begin + range.size > address + size) continue;
    range.size = 0;
    range.begin = 0;
  }
}

std::uint64_t search_shared_memory(std::uint64_t address) {
  for (const SharedRange& range : ranges_in_use()) {
    const std::uint64_t offset = address - range.begin.load(std::memory_order_relaxed);
    if (offset < range.size.load(std::memory_order_relaxed)) {
      return range.base.load(std::memory_order_relaxed) + offset;
    }
  }
  return 0;
}

}  // namespace callsift::agent

#include "profiler/recorder/sources/agent/process_context.hpp"

#include <cstring>

namespace callsift {

std::optional<WaitKind> kind_of(protocol::WaitKind kind) {
  if (kind == protocol::WaitKind::none || kind > protocol::WaitKind::syncing) return std::nullopt;
  return static_cast<WaitKind>(static_cast<int>(kind) - 1);
}

bool is_channel(std::optional<WaitKind> kind) {
  return kind && (is_io(*kind) || kind == WaitKind::file_lock);
}

ProcessContext::ProcessContext(Sink& into, protocol::Header& agents, Process process,
                               pid_t pid_inside)
    : sink(into), header(agents), own_pid(pid_inside), space(sink, std::move(process), own_pid) {
  static_assert(std::tuple_size_v<decltype(header.generated_code.ranges)> ==
                CodeRanges::kMostRanges);
  space.jit().ranges().publish_to([this, &table = header.generated_code](auto ranges) {
    table.jvm_library = space.jit().ranges().runtime().jvm_library();
    for (std::size_t index = 0; index < table.ranges.size(); ++index) {
      const auto [begin, end] = index < ranges.size() ? ranges[index] : CodeRanges::Range();
      table.ranges[index] = protocol::GeneratedCode::pack(begin, end);
    }
  });
}

void ProcessContext::read_module_log() {
  using Role = protocol::ModuleEntry::Role;
  const std::size_t used = std::min<std::size_t>(header.module_log_used, header.module_log.size());
  protocol::ModuleEntry entry;
  while (log_read + sizeof entry <= used) {
    const auto* bytes = reinterpret_cast<const char*>(&header.module_log[log_read]);
    std::memcpy(&entry, bytes, sizeof entry);
    log_read += protocol::size_in_log(entry);
    if (log_read > used || entry.index >= protocol::kMaxModules ||
        entry.build_id_size > entry.build_id.size()) {
      continue;
    }
    std::string path(bytes + sizeof entry, entry.path_size);
    if (entry.role == Role::vdso) path = kVdsoPath;
    if (entry.index >= logged_modules.size()) logged_modules.resize(entry.index + 1);
    logged_modules[entry.index] = &space.add_module(
        {entry.bias, entry.begin, entry.end}, path,
        std::span(entry.build_id).first(entry.build_id_size), entry.role == Role::agent);
    logged_modules[entry.index]->is_vdso = entry.role == Role::vdso;
    const protocol::PythonModule& found = entry.python;
    python.add_runtime(*logged_modules[entry.index],
                       {static_cast<cpython::Build>(found.build), found.minor, found.evaluation,
                        found.evaluation + found.evaluation_size});
    if (found.build != 0) python.search(logged_modules[entry.index]);
  }
}

void ProcessContext::write_traffic() {
  if (shared == nullptr) return;
  shared->clock.read();
  channels.write_counts(shared->clock);
}

WaitObjectId ProcessContext::wait_object(protocol::WaitKind kind, std::uint64_t address,
                                         std::uint64_t key) {
  const std::optional<WaitKind> known = kind_of(kind);
  return known && is_channel(known) ? space.named_object(*known, channels.name_of(address), key)
                                    : space.wait_object(known, address, key);
}

}  // namespace callsift

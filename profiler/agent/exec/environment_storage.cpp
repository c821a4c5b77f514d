#include "profiler/agent/exec/environment_storage.hpp"

#include <sys/mman.h>

#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/thread_state.hpp"

namespace callsift::agent {
namespace {

void* map(std::size_t size) {
  const long mapping =
      system_call(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return mapping < 0 ? nullptr : reinterpret_cast<void*>(mapping);
}

}  // namespace

EnvironmentStorage::EnvironmentStorage(std::size_t size) {
  if (size == 0) return;
  if (this_thread.owned == nullptr || !is_vfork_child()) {
    mapping_ = map(size);
    size_to_unmap_ = mapping_ != nullptr ? size : 0;
    return;
  }
  // What a `vfork` child maps stays behind in its parent, so the thread keeps it for the next.
  std::span<std::byte>& kept = this_thread.owned->room_for_children;
  if (kept.size() < size) {
    if (!kept.empty()) system_call(SYS_munmap, kept.data(), kept.size());
    auto* larger = static_cast<std::byte*>(map(size));
    kept = {larger, larger != nullptr ? size : 0};
  }
  mapping_ = kept.data();
}

EnvironmentStorage::~EnvironmentStorage() {
  if (size_to_unmap_ != 0) system_call(SYS_munmap, mapping_, size_to_unmap_);
}

}  // namespace callsift::agent

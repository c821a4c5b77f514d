#include "profiler/agent/regions/region_thread.hpp"

#include <cerrno>
#include <span>

#include "profiler/agent/sparse_memory.hpp"

namespace callsift::agent {
namespace {

// Rises in a fork child, where every tally that a thread remembers is gone.
constinit std::uint32_t generation = 1;

RegionThread* map_region_thread() {
  const int program_errno = errno;
  void* mapping = map_sparse_memory(sizeof(RegionThread));
  errno = program_errno;
  return static_cast<RegionThread*>(mapping);
}

void attach(RegionThread& thread) {
  thread.slot = this_thread.state->slot;
  if (std::exchange(thread.generation, generation) != generation) {
    thread.names.forget_tallies();
    thread.names.add_private(hash_of(kEmptyRegion), thread.empty_passes);
  }
  thread.disturbances.start();
  this_thread.regions = &thread;
}

}  // namespace

RegionThread* adopt_region_thread() {
  protocol::Header* header = shared_header();
  if (header == nullptr) return nullptr;
  ThreadState* state = this_thread.state;
  if (state == nullptr) {
    header->regions.met_unknown_thread.store(1, std::memory_order_relaxed);
    return nullptr;
  }
  const InsideAgent inside;
  const SignalsHeld held;
  if (this_thread.regions != nullptr)
    return this_thread.regions;  // a signal handler got here first
  if (state->regions == nullptr) state->regions = map_region_thread();
  RegionThread* thread = state->regions;
  if (thread == nullptr) {
    header->regions.ran_out_of_tallies = 1;
    return nullptr;
  }
  thread->depth = 0;
  thread->names.close_all();
  attach(*thread);
  // Or the first use of each page would fault inside some outer region.
  if (header->regions.slots_lent == 0) {
    constexpr std::size_t kInPage = protocol::kPageSize / sizeof(std::uint64_t);
    protocol::RegionPaths& paths = header->regions.paths;
    for (std::size_t at = 0; at < paths.size(); at += kInPage) paths[at] += 0;
  }
  return thread;
}

void continue_region_thread() {
  ++generation;
  RegionThread* thread = std::exchange(this_thread.regions, nullptr);
  if (thread == nullptr || this_thread.state == nullptr) return;
  // The parent counts the passes that were open.
  for (OpenPass& pass : std::span(thread->passes).first(thread->depth)) {
    pass.tally = nullptr;
    pass.outer_path = 0;
  }
  attach(*thread);
}

void drop_stale_passes(RegionThread& thread) {
  const ExcludedWork excluded(thread);
  const SignalsHeld held;
  std::uint32_t kept = 0;
  for (std::uint32_t index = 0; index < thread.depth; ++index) {
    const OpenPass& pass = thread.passes[index];
    if (index < thread.passes.size() / 2 && pass.region->open > 1) {
      --pass.region->open;
    } else {
      thread.passes[kept++] = pass;
    }
  }
  thread.depth = kept;
}

}  // namespace callsift::agent

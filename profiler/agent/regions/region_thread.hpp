// What one thread needs to time regions: its open passes, its names, and the clock's cost.
#pragma once

#include "profiler/agent/regions/clock_cost.hpp"
#include "profiler/agent/regions/disturbances.hpp"
#include "profiler/agent/regions/region_names.hpp"
#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/thread_state.hpp"

namespace callsift::agent {

struct alignas(64) OpenPass {
  std::uint64_t start;     // the program stores it
  std::uint64_t excluded;  // the thread's, as the pass began
  std::uint64_t epoch;
  KnownRegion* region;
  protocol::RegionTally* tally;  // null if the pass is not to be counted
  protocol::RegionPath outer_path;
};

/// Begins as zeroed memory, most of which is never touched. Like a ThreadState, it serves one
/// thread after another.
struct RegionThread {
  protocol::Slot* slot;
  std::uint32_t generation;
  std::uint32_t depth;
  std::uint64_t excluded;  // cycles that our own work has added to whatever passes were open
  ClockCost cost;
  Disturbances disturbances;
  RegionNames names;
  protocol::RegionTally empty_passes;  // for calibration
  std::array<OpenPass, 16384> passes;
};

[[gnu::cold]] RegionThread* adopt_region_thread();

/// Null if this thread's regions cannot be counted.
inline RegionThread* region_thread() {
  if (this_thread.state != nullptr && *process.shared != nullptr && this_thread.regions != nullptr)
      [[likely]] {
    return this_thread.regions;
  }
  return adopt_region_thread();
}

/// In a fork child, once its thread has a slot again.
void continue_region_thread();

/// Makes room when all passes are open, by giving up the older ones of regions that are open more
/// than once. A loop that leaves a region by `longjmp` piles those up.
[[gnu::cold]] void drop_stale_passes(RegionThread& thread);

/// Keeps rare, slow work of ours out of the passes that are open round it.
class ExcludedWork {
 public:
  explicit ExcludedWork(RegionThread& thread)
      : thread_(thread), before_(thread.excluded), start_(callsift_read_counter_()) {}
  ExcludedWork(const ExcludedWork&) = delete;
  ExcludedWork& operator=(const ExcludedWork&) = delete;
  ~ExcludedWork() {
    thread_.excluded =
        before_ + (callsift_read_counter_() - start_) + thread_.cost.exclusion.cycles;
  }

  std::uint64_t start() const { return start_; }

 private:
  RegionThread& thread_;
  std::uint64_t before_;
  std::uint64_t start_;
};

}  // namespace callsift::agent

// The kernel's performance counters, for the next program that this process starts.
#pragma once

#include <linux/perf_event.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "profiler/analysis/run_usage.hpp"
#include "profiler/recorder/descriptor.hpp"

namespace callsift {

struct CounterEvent {
  std::string_view word;  // as perf spells it
  std::uint32_t type = 0;
  std::uint64_t config = 0;
  bool only_in_kernel = false;  // so a count of user code would always read 0
};

inline constexpr CounterEvent kMigrationEvent{"cpu-migrations", PERF_TYPE_SOFTWARE,
                                              PERF_COUNT_SW_CPU_MIGRATIONS, true};

inline constexpr std::array kCounterEvents = {
    CounterEvent{"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    CounterEvent{"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    CounterEvent{"branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    CounterEvent{"branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
    CounterEvent{"cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES},
    CounterEvent{"cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    CounterEvent{"task-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK},
    CounterEvent{"page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    CounterEvent{"context-switches", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES, true},
};

/// What the kernel gives for a counter, in its layout.
struct RawCount {
  std::uint64_t count = 0;
  std::uint64_t enabled_ns = 0;
  std::uint64_t running_ns = 0;  // less, where events had to take turns on the hardware
};

CounterReading scale_count(const RawCount& raw);

/// Counts in children, and theirs, from their `exec` on; never in this process.
class Counter {
 public:
  /// An event that cannot be counted is no error: its reading says why.
  explicit Counter(const CounterEvent& event);

  /// Why it cannot count, or what it leaves out. Empty if it counts all.
  const std::string& remark() const { return remark_; }
  bool counts() const { return static_cast<bool>(event_); }
  CounterReading read() const;

 private:
  Descriptor event_;
  std::string remark_;
};

}  // namespace callsift

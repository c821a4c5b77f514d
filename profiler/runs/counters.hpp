// The kernel's performance counters, for the next program that this process starts.
#pragma once

#include <linux/perf_event.h>

#include <array>
#include <filesystem>
#include <functional>
#include <span>
#include <string>

#include "profiler/os/descriptor.hpp"
#include "profiler/runs/statistics/run_usage.hpp"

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

/// Adds up the counts of one event on each kind of core. Each runs only while the program is on its
/// kind, so only the time in which none ran is made up for.
CounterReading scale_count(std::span<const RawCount> parts);

/// perf_event_open for this process. On failure, the descriptor is empty and errno says why.
Descriptor open_perf_event(perf_event_attr attributes);

/// Counts in children, and theirs, from their `exec` on; never in this process.
class Counter {
 public:
  /// An event that cannot be counted is no error: its reading says why.
  explicit Counter(const CounterEvent& event, const std::filesystem::path& root = "/",
                   const std::function<Descriptor(perf_event_attr)>& open = open_perf_event);
  /// One that is not even tried.
  explicit Counter(std::string reason) : remark_(std::move(reason)) {}

  /// Why it cannot count, or what it leaves out. Empty if it counts all.
  const std::string& remark() const { return remark_; }
  bool counts() const { return !events_.empty(); }
  CounterReading read() const;

 private:
  std::vector<Descriptor> events_;  // one for each kind of core, or none
  std::string remark_;
};

/// The counters of one run. Make it before the program starts.
class RunCounters {
 public:
  /// If they `would_slow` the program, none is opened: merely that makes every switch on the
  /// machine dearer, for about a second.
  RunCounters(std::span<const CounterEvent> events, bool counts_migrations, bool would_slow);

  /// When the program has ended, and before it is waited for.
  void read(pid_t program, RunUsage& usage) const;

 private:
  std::vector<Counter> counters_;
  std::optional<Counter> migrations_;
};

}  // namespace callsift

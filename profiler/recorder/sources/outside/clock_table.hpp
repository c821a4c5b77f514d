// The clocks that are open, and which of them a record came from.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>

#include "profiler/recorder/sources/outside/perf/task_clock.hpp"

namespace callsift {

/// Counts from 1, and is never used again.
using ClockNumber = std::uint64_t;

class ClockTable {
 public:
  struct Entry {
    ClockNumber number = 0;
    pid_t pid = 0;
    pid_t tid = 0;
    TaskClock::Role role;
    std::uint64_t cpu_before_ns = 0;  // the thread's, when the clock was opened
    TaskClock clock;
  };

  explicit ClockTable(const PerfRings& rings) : rings_(rings) {}

  /// Throws std::system_error.
  ClockNumber open(Task task, const ClockPlan& plan, TaskClock::Role role);
  void close(ClockNumber number);
  /// Closes those that no thread has any more, but for the ones that `is_in_use`.
  void close_deserted(const std::function<bool(pid_t tid)>& is_in_use);

  /// The same at once for those of a process whose end has been drained.
  void close_deserted_of(pid_t pid, const std::set<ClockNumber>& in_use);

  /// The CPU time that the usual ones have ever counted.
  std::uint64_t cpu_ns() const;

  /// Each is null if there is no such clock.
  const Entry* find(ClockNumber number) const;
  const Entry* of_event(std::uint64_t event_id) const;
  /// The last that was opened on that thread, for as long as it alone has it.
  const Entry* of_thread(pid_t tid) const;
  /// It has ended, or has an heir.
  void forget_thread(pid_t tid) { by_thread_.erase(tid); }

 private:
  const PerfRings& rings_;
  ClockNumber last_number_ = 0;
  std::uint64_t closed_cpu_ns_ = 0;
  std::map<ClockNumber, Entry> entries_;
  std::unordered_map<std::uint64_t, const Entry*> by_event_;
  std::unordered_map<pid_t, ClockNumber> by_thread_;
  std::vector<ClockNumber> deserted_;
};

}  // namespace callsift

// The processes that have our clocks. Gives threads clocks, and follows by the kernel's records the
// threads, children and programs that inherit them.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <random>
#include <vector>

#include "profiler/recorder/sources/outside/clock_table.hpp"
#include "profiler/recorder/sources/outside/sampled_process.hpp"
#include "profiler/recorder/sources/outside/young_clocks.hpp"

namespace callsift {

class ProcessTable {
 public:
  using Processes = std::map<pid_t, std::unique_ptr<SampledProcess>>;

  ProcessTable(OutsideContext& context, const PerfRings& rings);

  /// As those of OutsideSource. The rings must have been drained.
  void attach(pid_t pid);
  void await_exec(Task task);

  const Processes& processes() const { return processes_; }
  /// Null if there is none.
  SampledProcess* find(pid_t pid) const;

  std::uint64_t clocked_ns() const { return clocks_.cpu_ns(); }

  void take(const PerfRecord& record);
  /// After each batch of records. True if more than the samples bring is being read.
  bool end_round(std::uint64_t now_ns);
  void checkpoint(std::uint64_t now_ns);

 private:
  SampledThread* find_thread(Task task) const;
  SampledThread* adopt(Task task, ClockNumber clock);
  ClockPlan varied_plan();
  void vary_period(Firings& firings, const ClockTable::Entry& clock, std::size_t ring);
  void tend_stand_in(SampledThread& thread);
  void take_stand_in(const PerfRecord& record, const ClockTable::Entry& clock);
  void take_young(const PerfRecord& record, const ClockTable::Entry& clock);
  void take_exec(const PerfRecord& record, const ThreadNamed& named, ClockNumber clock);
  void take_birth(SampledProcess& process, SampledThread& parent, Task child,
                  std::uint64_t time_ns);
  void take_end(SampledProcess& process, SampledThread& thread, const PerfRecord& record);
  void retire(pid_t pid, std::uint64_t now_ns);

  OutsideContext& context_;
  ClockTable clocks_;
  YoungClocks young_;
  bool has_room_for_stand_ins_;

  Processes processes_;
  std::vector<pid_t> ended_;               // in this round
  std::map<pid_t, ClockNumber> awaiting_;  // by thread
  std::minstd_rand random_{std::random_device()()};
};

}  // namespace callsift

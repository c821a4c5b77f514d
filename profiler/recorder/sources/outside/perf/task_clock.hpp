// A perf clock on one thread's CPU time, which the threads and processes that it starts inherit. It
// sends no signal: the kernel itself writes each sample into the ring of the CPU.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "profiler/os/descriptor.hpp"
#include "profiler/recorder/sources/outside/perf/clock_plan.hpp"
#include "profiler/recorder/sources/outside/perf/rings.hpp"

namespace callsift {

class TaskClock {
 public:
  enum class Role : std::uint8_t {
    usual,       // also tells of mappings, names, births and ends
    after_exec,  // the same, in each thread from its next `exec`
    for_young,   // also tells of switches
  };

  /// Throws std::system_error, also where there are no descriptors to spare.
  TaskClock(const PerfRings& rings, pid_t tid, const ClockPlan& plan, Role role);

  /// One for each CPU. A record has that of the event from which its own was inherited.
  const std::vector<std::uint64_t>& event_ids() const { return event_ids_; }

  /// For the thread itself, whose clock starts anew, and for the heirs that are born from now on.
  /// The others keep theirs.
  void set_period(std::uint64_t period_ns) const;
  bool set_period(std::uint64_t period_ns, std::size_t ring) const;

  /// The CPU time of the thread itself, even after its end.
  std::optional<std::uint64_t> own_cpu_ns() const;

  /// Whether the thread and all its heirs have ended.
  bool is_deserted() const;

 private:
  std::vector<Descriptor> events_;
  std::vector<std::uint64_t> event_ids_;
  // As it is not inherited, it also keeps the kernel from swapping the thread's events with an
  // heir's at a switch, which would swap their periods.
  Descriptor counter_;
};

}  // namespace callsift

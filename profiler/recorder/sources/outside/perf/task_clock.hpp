// A perf clock on one thread's CPU time, which the threads and processes that it starts inherit. It
// sends no signal: the kernel itself writes each sample into the ring of the CPU.
#pragma once

#include <cstdint>
#include <vector>

#include "profiler/os/descriptor.hpp"
#include "profiler/recorder/sources/outside/perf/clock_plan.hpp"
#include "profiler/recorder/sources/outside/perf/rings.hpp"

namespace callsift {

class TaskClock {
 public:
  enum class Purpose : std::uint8_t {
    usual,     // also tells of mappings, names, births and ends
    young,     // also tells of switches
    stand_in,  // is not inherited
  };
  struct Role {
    Purpose purpose = Purpose::usual;
    bool awaits_exec = false;  // starts in each thread at its next `exec`

    bool is_usual() const { return purpose == Purpose::usual; }
  };

  /// Throws std::system_error, also where there are no descriptors to spare.
  TaskClock(const PerfRings& rings, pid_t tid, const ClockPlan& plan, Role role);

  /// One for each CPU. A record has that of the event from which its own was inherited.
  const std::vector<std::uint64_t>& event_ids() const { return event_ids_; }

  /// For the thread itself, whose clock starts anew, and for the heirs that are born from now on.
  /// The others keep theirs.
  void set_period(std::uint64_t period_ns) const;
  bool set_period(std::uint64_t period_ns, std::size_t ring) const;

  /// Of the thread and its heirs, even after their end.
  std::uint64_t cpu_ns() const;

  /// Whether the thread and all its heirs have ended.
  bool is_deserted() const;

 private:
  std::vector<Descriptor> events_;
  std::vector<std::uint64_t> event_ids_;
  // At a switch between threads that have inherited all the same events, the kernel leaves those
  // running and swaps their owners. That is far cheaper, but would swap the young's periods. This
  // event is not inherited, and so prevents it.
  Descriptor against_swaps_;
};

}  // namespace callsift

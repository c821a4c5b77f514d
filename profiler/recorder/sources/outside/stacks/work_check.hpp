// Tells whether a thread is at work. Samples fall in its CPU time, so only a reading of its stack
// that does too says anything of theirs: a thread may sleep under other callers than it works
// under.
#pragma once

#include <cstdint>
#include <map>

#include "profiler/os/proc_files.hpp"

namespace callsift {

class WorkCheck {
 public:
  /// True if it is on a CPU, or has been preempted. One that has been woken, and has yet to run,
  /// still has the stack of its sleep.
  bool is_at_work(Task task);
  /// True if it is on a CPU, or has had a turn on one since it was last checked.
  bool has_run_again(Task task);
  /// Much quicker than either.
  static bool is_awake(Task task);

 private:
  struct Seen {
    std::uint64_t sleeps = 0;
    std::uint64_t turns = 0;
    bool was_at_work = false;
    bool had_run_again = false;
  };

  const Seen& check(Task task);

  std::map<pid_t, Seen> threads_;
};

}  // namespace callsift

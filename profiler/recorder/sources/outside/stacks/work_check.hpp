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
  /// A moment after that.
  static bool is_still_awake(Task task);

 private:
  struct Seen {
    std::uint64_t sleeps = 0;
    std::uint64_t turns = 0;
    bool was_at_work = false;
  };

  std::map<pid_t, Seen> threads_;
};

}  // namespace callsift

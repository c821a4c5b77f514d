// Adopts the processes that a program does not wait for, to learn what its figures leave out.
#pragma once

#include <sys/types.h>

#include <set>

namespace callsift {

/// Make it before the program starts. This process must have no other child to wait for meanwhile.
class Orphans {
 public:
  Orphans();
  Orphans(const Orphans&) = delete;
  Orphans& operator=(const Orphans&) = delete;
  ~Orphans();

  /// Waits for those that have ended, as init would: a script may be watching for one to go.
  /// `program` is left alone.
  void reap(pid_t program);

  /// Of those that have been reaped.
  double cpu_s() const { return cpu_s_; }

  /// Once the program has been waited for.
  bool any_is_running() const;

 private:
  std::set<pid_t> earlier_;  // left by earlier runs, or by the command that prepares for this one
  double cpu_s_ = 0;
};

}  // namespace callsift

// Keeps signals from ending the recorder, and passes on to the program those that it would
// otherwise miss. A signal to the whole process group, such as Ctrl-C, must not reach it twice.
#pragma once

#include <signal.h>

#include "profiler/os/descriptor.hpp"

namespace callsift {

class SignalRelay {
 public:
  SignalRelay();
  SignalRelay(const SignalRelay&) = delete;
  SignalRelay& operator=(const SignalRelay&) = delete;
  ~SignalRelay();

  /// In the program's process, before `exec`: puts back what the recorder itself inherited.
  void restore() const;

  /// Readable when a signal has come, SIGCHLD included.
  int descriptor() const { return signals_.get(); }
  /// `program` is 0 once it has ended. True if one of the signals asks for an end.
  bool pass_on(pid_t program);

 private:
  bool reached_whole_group(int signal) const;

  sigset_t inherited_mask_{};
  struct sigaction inherited_child_action_ {};
  Descriptor signals_;
  Descriptor witness_line_;
  pid_t witness_ = 0;
};

}  // namespace callsift

// Tells when a process that need not be our child has ended.
#pragma once

#include <sys/types.h>

#include "profiler/recorder/descriptor.hpp"

namespace callsift {

class ExitWatch {
 public:
  explicit ExitWatch(pid_t pid);

  /// Becomes readable at the end. -1 before Linux 5.3, and in some sandboxes.
  int descriptor() const { return process_.get(); }
  /// Where there is no descriptor, this must be asked now and then. Where there is, it is false.
  bool has_ended_unheard() const;

 private:
  pid_t pid_;
  Descriptor process_;
};

}  // namespace callsift

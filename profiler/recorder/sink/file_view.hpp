// The files as one process sees them, which in another mount namespace are not ours.
#pragma once

#include <sys/types.h>

namespace callsift {

class FileView {
 public:
  explicit FileView(pid_t pid) : pid_(pid) {}
  /// For a child, or the next program of a process. It may be gone already, and then `earlier` holds.
  FileView(pid_t pid, const FileView& /*earlier*/) : pid_(pid) {}

  pid_t pid() const { return pid_; }

 private:
  pid_t pid_;
};

}  // namespace callsift

// The files as one process sees them, which in another mount namespace are not ours.
#pragma once

#include <sys/types.h>

#include <memory>

namespace callsift {

class Root;

class FileView {
 public:
  explicit FileView(pid_t pid);
  /// For a child, or the next program of a process. It may be gone already, and then `earlier`
  /// holds.
  FileView(pid_t pid, const FileView& earlier);

  pid_t pid() const { return pid_; }
  /// Never null.
  const std::shared_ptr<const Root>& root() const { return root_; }
  /// The one before, if any: the process may have mapped a file before it moved.
  const std::shared_ptr<const Root>& earlier_root() const { return earlier_root_; }

 private:
  pid_t pid_;
  std::shared_ptr<const Root> root_;
  std::shared_ptr<const Root> earlier_root_;
};

}  // namespace callsift

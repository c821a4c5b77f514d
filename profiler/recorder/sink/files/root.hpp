// The root folder of a container or a chroot, held open so that it outlives its processes.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "profiler/os/descriptor.hpp"

namespace callsift {

class Root {
 public:
  static const std::shared_ptr<const Root>& ours();
  /// Processes with one root share the result. Null if the process is gone or protected.
  static std::shared_ptr<const Root> of(pid_t pid);

  /// Differs from that of every other root, past ones too.
  std::uint64_t serial() const { return serial_; }
  bool is_ours() const { return !folder_; }

  /// An O_PATH descriptor. Neither `..` nor a symbolic link leads out of the root.
  Descriptor locate(const std::string& path) const;
  /// What may be meant by a path from the kernel, which counts from this root in a perf event, but
  /// in the maps from ours, or from the top of another mount namespace.
  std::vector<Descriptor> locate_mapped(const std::string& path) const;

 private:
  std::uint64_t serial_ = 0;
  Descriptor folder_;
  Descriptor namespace_;  // without it, the mounts below the root go with the last process
  std::string prefix_;    // the root's own path in the maps; empty for "/"
};

/// A path by which this process reaches what it has open.
std::string path_through(const Descriptor& descriptor);

}  // namespace callsift

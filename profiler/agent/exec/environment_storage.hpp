// Room for a new program's environment when that is too large for the stack. `exec` may be called
// where `malloc` may not: in a handler, or a `vfork` child.
#pragma once

#include <cstddef>

namespace callsift::agent {

class EnvironmentStorage {
 public:
  /// Maps nothing for a size of 0.
  explicit EnvironmentStorage(std::size_t size);
  EnvironmentStorage(const EnvironmentStorage&) = delete;
  EnvironmentStorage& operator=(const EnvironmentStorage&) = delete;
  ~EnvironmentStorage();

  /// Null if there was no memory.
  void* get() const { return mapping_; }

 private:
  void* mapping_ = nullptr;
  std::size_t size_to_unmap_ = 0;
};

}  // namespace callsift::agent

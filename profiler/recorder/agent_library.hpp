// Finds libcallsift.so, and a name for it that LD_PRELOAD can hold.
#pragma once

#include <string>

#include "profiler/recorder/descriptor.hpp"

namespace callsift {

class AgentLibrary {
 public:
  /// Looks relative to this executable. Throws if it is not there.
  AgentLibrary();

  /// Good for as long as this object lives.
  const std::string& preload_name() const { return name_; }

 private:
  std::string name_;
  Descriptor file_;
};

}  // namespace callsift

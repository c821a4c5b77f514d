// Finds libcallsift.so, a name for it that LD_PRELOAD can hold, and the libunwind that goes with
// it.
#pragma once

#include <stdexcept>
#include <string>

#include "profiler/os/descriptor.hpp"

namespace callsift {

/// The system lacks something that every recording needs, so the program is run without the
/// profiler. The message names it.
class UnsupportedSystem : public std::runtime_error {
  using runtime_error::runtime_error;
};

/// The path of this executable. Throws UnsupportedSystem.
std::string own_program();

class AgentLibrary {
 public:
  static constexpr std::size_t kRoomForName = 1024;  // with its null

  /// Looks relative to this executable. Throws if it is not there, and UnsupportedSystem if it
  /// could not work here.
  AgentLibrary();

  /// Good for as long as this object lives.
  const std::string& preload_name() const { return name_; }

 private:
  std::string name_;
  Descriptor file_;
};

/// The one that was shipped in the folder `callsift` beside the agent, or else the one that
/// callsift was built with. No search path has a say.
const std::string& libunwind_path();
/// That file, kept open. -1 if it cannot be read.
int libunwind_file();

}  // namespace callsift

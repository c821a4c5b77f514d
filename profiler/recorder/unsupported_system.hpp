// The failure after which a program is run without the profiler.
#pragma once

#include <stdexcept>

namespace callsift {

/// The system lacks something that every recording needs. The message names it.
class UnsupportedSystem : public std::runtime_error {
  using runtime_error::runtime_error;
};

}  // namespace callsift

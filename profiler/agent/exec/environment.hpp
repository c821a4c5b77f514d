// Keeps our two variables in the environment of every program that this one runs.
#pragma once

#include <cstddef>
#include <string_view>

#include "profiler/protocol/handshake.hpp"

namespace callsift::agent {

/// The value in `entry` if it is `name=value`, or else null.
const char* value_of(const char* entry, std::string_view name);

// These pass by a shell's own `getenv` and `setenv`, which do not work before its `main`.
const char* find_variable(char* const* environment, std::string_view name);
void set_variable(const char* name, const char* value);

/// At start-up. `preload` names this library in a way that holds from any folder.
void remember_session(std::string_view session, const char* preload);

/// The environment for a program that is about to be run. Allocates nothing, so that it is safe in
/// a `vfork` child: the caller provides `storage_size()` bytes.
class ChildEnvironment {
 public:
  /// `program` may be null. If the agent will not get into it, the recorder hears why.
  ChildEnvironment(const char* program, char* const* environment);

  bool expects_agent() const { return expects_agent_; }
  std::size_t storage_size() const;
  char* const* build(void* storage) const;

 private:
  char* const* given_;
  std::size_t count_ = 0;
  const char* preload_ = "";
  bool needs_change_ = false;
  bool with_agent_ = true;
  bool expects_agent_ = false;
};

}  // namespace callsift::agent

// Tells the recorder of a program that is about to be run, so that it knows where this one's time
// ends, and can say so if the next one never reports.
#pragma once

#include <cstdint>

namespace callsift::agent {

/// Safe in a `vfork` child.
class NextProgram {
 public:
  /// `in_place`: by `exec`. `path` may be null.
  NextProgram(bool in_place, const char* path, bool expects_agent);

  /// It could not be run.
  void withdraw() const;

 private:
  enum class Told : std::uint8_t { nothing, of_exec, of_child };
  Told told_ = Told::nothing;
};

}  // namespace callsift::agent

// Steps out of a frame of code that a known runtime has made, by that runtime's own conventions.
// Each makes `registers` the caller's, or on failure leaves them alone.
#pragma once

#include "unwinder/target.hpp"

namespace callsift::unwinder {

struct RuntimeStep {
  Stop stop = Stop::not_walked;  // this one if the walk goes on
  /// The step as a rule, if it is one. `elaborate` if it used the three words round the old rbp.
  Rule rule;
  bool may_leave_runtime = false;  // V8 enters its code from C++ by such a frame
};

/// HotSpot's interpreter, compiled methods and stubs. Compiled code needs no frame pointer, since
/// the JVM keeps the size of each method's frame.
RuntimeStep step_in_jvm(Target& target, Runtime runtime, Registers& registers);

/// Whether a JVM's return address is the one that brings back a virtual thread's outer frames.
/// Until then they lie in the Java heap, so a walk ends there.
bool awaits_frames_from_heap(Target& memory, std::uint64_t address);

/// V8's generated code, and the built-in functions in its file.
RuntimeStep step_in_v8(Target& target, Runtime runtime, Registers& registers);

/// Erlang's code, if it keeps frame pointers. Each Erlang process has a stack of its own, whose
/// base is a root. So is the scheduler's loop, between two processes.
RuntimeStep step_in_beam(Target& target, Runtime runtime, Registers& registers);

}  // namespace callsift::unwinder

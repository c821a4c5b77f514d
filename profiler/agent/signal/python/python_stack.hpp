// Reads the thread's Python frames and sends them, as a change to those that were sent before. A
// code object's names and lines go with its first sample, since it may be gone a moment later.
#pragma once

#include <array>
#include <cstdint>

#include "cpython/frame.hpp"
#include "profiler/agent/signal/thread_state.hpp"
#include "unwinder/walk.hpp"

namespace callsift::agent {

/// Begins as zeros, and is not touched in a process without Python.
struct PythonStack {
  std::uint64_t forks;  // before the ring that it writes to was made
  std::uint64_t code_type;
  std::size_t sent_depth;
  bool sent_is_cut;
  std::array<cpython::Frame, cpython::kMaxFrames> read;  // innermost first
  std::array<cpython::Frame, cpython::kMaxFrames> sent;  // outermost first
  std::array<std::uint64_t, 4096> sent_code;             // identities, by their hashes
};

/// For the native stack that has just been walked. False if the ring is full.
bool send_python_stack(ThreadState& thread, unwinder::Walk walk);

/// For OpenMP workers, which read their master's frames. Zeros if it has none.
cpython::Caller own_python_caller(const ThreadState& thread);

/// In a fork child, whose rings are empty.
void forget_python_stacks();

}  // namespace callsift::agent

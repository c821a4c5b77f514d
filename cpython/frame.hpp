// One entry of a thread's Python stack.
#pragma once

#include <cstdint>

namespace callsift::cpython {

inline constexpr std::uint32_t kMaxFrames = 8192;  // of a deeper stack, the innermost are read
inline constexpr std::uint32_t kNowhere = UINT32_MAX;

/// An evaluation is one native call of `_PyEval_EvalFrameDefault`. It lies just outside the
/// functions that it runs: one before 3.11, and any number since.
struct Frame {
  enum class Kind : std::uint32_t {
    function,
    evaluation,
    // Before 3.11, of a function that is not executing. One that is only passing an exception on to
    // the generator that it awaits has no native call at all.
    doubtful_evaluation,
  };

  /// A function's code object. For an evaluation, an address in its native frame; 0 before 3.11.
  std::uint64_t word;
  /// Of a function's instruction, in bytes; kNowhere before its first. For an evaluation, kNowhere
  /// until `word` has been turned into the index of its native frame, from the outermost.
  std::uint32_t offset;
  Kind kind;

  friend constexpr bool operator==(const Frame&, const Frame&) = default;
};

/// Where a function's frame lies.
struct Home {
  enum class Kind : std::uint8_t {
    heap,
    stack,  // the thread's stack of frames, from 3.11: the address follows from the callers
    generator,
  };

  std::uint64_t address = 0;
  Kind kind = Kind::heap;

  friend constexpr bool operator==(const Home&, const Home&) = default;
};

/// A thread's current frame at a call out of the interpreter. While that call lasts, the chain from
/// there stays as it is, whatever is called back.
struct Caller {
  std::uint64_t thread = 0;  // its `PyThreadState`
  std::uint64_t frame = 0;
};

}  // namespace callsift::cpython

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

}  // namespace callsift::cpython

// Gives each Python function its place among a stack's native frames: just inside the evaluation
// that runs it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "cpython/frame.hpp"

namespace callsift::cpython {

enum class Native : std::uint8_t {
  other,
  interpreter,
  evaluation,  // in `_PyEval_EvalFrameDefault`
  generated,   // in no file
};

/// An index into one of the two stacks.
struct Strand {
  bool is_python = false;
  std::uint32_t index = 0;

  friend bool operator==(const Strand&, const Strand&) = default;
};

/// Both stacks are outermost first, and either may lack its outer frames.
struct Stacks {
  std::span<const Native> native;
  std::span<const Frame> python;
  bool native_is_cut = false;
  bool python_is_cut = false;
  bool is_in_call = false;  // so the innermost evaluation is sure to have linked its frame
};

/// Outermost first. Functions whose evaluations were cut off come before all native frames, and
/// native frames whose functions were cut off are left out. So are the trampolines of `-X perf`.
std::vector<Strand> weave(const Stacks& stacks);

/// Sets the `offset` of each evaluation whose address lies in one of `depth` native frames.
/// `frames` are innermost first, and `stack_pointer` takes an index from the outermost. It
/// allocates nothing.
template <class Frames, class StackPointer>
void place_evaluations(Frames&& frames, std::size_t depth, StackPointer stack_pointer) {
  std::size_t searches_left = 3;  // that may fail, since each is as long as the stack
  for (Frame& frame : frames) {
    if (frame.kind == Frame::Kind::function || frame.word == 0 || frame.offset != kNowhere)
      continue;
    // A signal's handler may have run on another stack, so the pointers need not be in order.
    std::size_t end = depth;
    while (end > 1 &&
           (frame.word < stack_pointer(end - 1) || frame.word >= stack_pointer(end - 2))) {
      --end;
    }
    if (end > 1) {
      depth = end;
      frame.offset = static_cast<std::uint32_t>(end - 1);
    } else if (--searches_left == 0) {
      return;
    }
  }
}

}  // namespace callsift::cpython

// A stack as its program's author sees it: without the runtime's frames.
#pragma once

#include <cstddef>
#include <tuple>
#include <vector>

#include "model/profile.hpp"

namespace callsift {

/// The innermost first.
std::vector<SourceFrame> frames_of(const Profile& profile, StackId stack);

struct ProgramFrames {
  /// Those outside the runtime, the innermost first; on a stack that has none, all.
  std::vector<SourceFrame> frames;
  FunctionId call = kNone;  // the runtime's function that the first of them called, if any
  bool deeper = false;      // outer frames were left off

  /// The same for those that are shown alike.
  using Key = std::vector<std::tuple<FunctionId, FileId, std::uint32_t>>;
  Key key() const;
};

ProgramFrames program_frames(const Profile& profile, StackId stack, std::size_t depth);

}  // namespace callsift

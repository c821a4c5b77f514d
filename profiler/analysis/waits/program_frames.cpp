#include "profiler/analysis/waits/program_frames.hpp"

#include <algorithm>

#include "profiler/analysis/runtime_code.hpp"

namespace callsift {

std::vector<SourceFrame> frames_of(const Profile& profile, StackId stack) {
  std::vector<SourceFrame> frames;
  for (; stack != kNone; stack = profile.stacks[stack].caller) {
    const std::vector<SourceFrame>& more = profile.locations[profile.stacks[stack].location].frames;
    frames.insert(frames.end(), more.rbegin(), more.rend());
  }
  return frames;
}

ProgramFrames::Key ProgramFrames::key() const {
  Key all = {{call, kNone, 0}};
  for (const auto& [function, file, line] : frames) all.emplace_back(function, file, line);
  return all;
}

ProgramFrames program_frames(const Profile& profile, StackId stack, std::size_t depth) {
  ProgramFrames own{frames_of(profile, stack)};
  const auto is_foreign = [&](const SourceFrame& frame) {
    const Function& function = profile.functions[frame.function];
    return is_runtime(profile, function) || function.name == kTruncatedLabel ||
           function.name == "_start";
  };
  if (const auto first = std::ranges::find_if_not(own.frames, is_foreign);
      first != own.frames.end()) {
    if (first != own.frames.begin()) own.call = std::prev(first)->function;
    std::erase_if(own.frames, is_foreign);
  }
  own.deeper = own.frames.size() > depth;
  if (own.deeper) own.frames.resize(depth);
  return own;
}

}  // namespace callsift

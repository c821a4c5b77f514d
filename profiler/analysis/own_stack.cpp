#include "profiler/analysis/own_stack.hpp"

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

OwnStack own_stack(const Profile& profile, StackId stack, std::size_t depth) {
  OwnStack own{frames_of(profile, stack)};
  const auto first = std::ranges::find_if(own.frames, [&](const SourceFrame& frame) {
    const Function& function = profile.functions[frame.function];
    return !is_runtime(profile, function) && function.name != kTruncatedLabel;
  });
  if (first != own.frames.begin() && first != own.frames.end()) {
    own.call = std::prev(first)->function;
    own.frames.erase(own.frames.begin(), first);
  }
  own.deeper = own.frames.size() > depth;
  if (own.deeper) own.frames.resize(depth);
  return own;
}

}  // namespace callsift

// What a `poll` waited for is known only once it returns, and a long wait is written in pieces
// before that. Those get the object that the same thread mostly awaited at the same stack.
#pragma once

#include <functional>
#include <map>

#include "model/profile.hpp"

namespace callsift {

class LateObjects {
 public:
  LateObjects(const Profile& profile,
              const std::function<bool(const WaitObject&, StackId)>& counts) {
    std::map<std::tuple<ThreadId, StackId, WaitObjectId>, std::uint64_t> waited_ns;
    for (const Sample& sample : profile.samples) {
      if (sample.state != State::blocked || sample.object == kNone) continue;
      waited_ns[{sample.thread, sample.stack, sample.object}] += sample.weight;
    }
    for (const auto& [key, ns] : waited_ns) {
      const auto [thread, stack, object] = key;
      if (!counts(profile.wait_objects[object], stack)) continue;
      auto& most = usual_[{thread, stack}];
      most = std::max(most, std::pair(ns, object));
    }
  }

  WaitObjectId object_of(const Sample& sample) const {
    if (sample.state != State::blocked || sample.object != kNone) return sample.object;
    const auto usual = usual_.find({sample.thread, sample.stack});
    return usual == usual_.end() ? kNone : usual->second.second;
  }

 private:
  std::map<std::pair<ThreadId, StackId>, std::pair<std::uint64_t, WaitObjectId>> usual_;
};

}  // namespace callsift

// A thread's latest stack, kept so that the next costs only as much as it differs.
#pragma once

#include <vector>

#include "profiler/recorder/sink/journal.hpp"

namespace callsift {

struct PlacedStack {
  StackId stack = kNone;
  StackEnd end = StackEnd::not_walked;
};

class StackPath {
 public:
  /// Drops all but the outermost `depth` frames.
  void keep(std::size_t depth) {
    locations_.resize(depth);
    if (stacks_.size() > depth) stacks_.resize(depth);
  }
  /// Adds a callee. kNone holds the place of a frame that is not shown.
  void push(LocationId location) { locations_.push_back(location); }

  PlacedStack enter(Journal& journal, StackEnd end) {
    const StackId root = end > StackEnd::not_walked ? journal.label(kTruncatedLabel) : kNone;
    if (root != root_) stacks_.clear();
    root_ = root;
    StackId stack = stacks_.empty() ? root : stacks_.back();
    while (stacks_.size() < locations_.size()) {
      const LocationId location = locations_[stacks_.size()];
      if (location != kNone) stack = journal.stack(stack, location);
      stacks_.push_back(stack);
    }
    return {stack != kNone ? stack : journal.label(kUnsampledLabel), end};
  }

  /// Of the stack that was last entered.
  StackId caller() const { return stacks_.size() > 1 ? stacks_[stacks_.size() - 2] : kNone; }

 private:
  std::vector<LocationId> locations_;
  std::vector<StackId> stacks_;
  StackId root_ = kNone;
};

}  // namespace callsift

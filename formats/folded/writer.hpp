// Writes a named profile as folded stacks, the input of most flame-graph tools.
#pragma once

#include <iosfwd>

#include "model/metric.hpp"
#include "model/profile.hpp"

namespace callsift {

struct FoldedOptions {
  Metric metric = Metric::cpu;
  bool process_frames = false;
  bool thread_frames = false;
};

/// One line for each distinct sequence of names that has a cost, in order of those names.
void write_folded(const Profile& profile, const FoldedOptions& options, std::ostream& out);

}  // namespace callsift

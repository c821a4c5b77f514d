// Judges whether a profile's CPU samples are enough, and whole.
#pragma once

#include "model/profile.hpp"

namespace callsift {

/// Notes on too few samples, lost samples, unsampled time and truncated stacks.
Notes judge_samples(const Profile& profile, bool can_sample_faster = true);

}  // namespace callsift

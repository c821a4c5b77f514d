// Puts together the verdict on a measurement, from its conditions, its samples and its binaries.
#pragma once

#include <string>
#include <vector>

#include "formats/profile.hpp"
#include "profiler/analysis/verdict.hpp"
#include "symbolizer/options.hpp"

namespace callsift {

/// Sentences for the notes of a named profile; none if it is sound.
std::vector<std::string> judge_recording(const Profile& profile, Conditions conditions,
                                         const symbolizer::Options& options = {});

/// The same for timed runs of the executable at `program`.
std::vector<std::string> judge_runs(const Conditions& conditions, const std::string& program);

}  // namespace callsift

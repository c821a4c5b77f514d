// What the commands that read a profile share: the FILE operand, and the flags that say which
// metric and which part of it to take.
#pragma once

#include <filesystem>
#include <vector>

#include "formats/recording/reader.hpp"
#include "model/metric.hpp"
#include "model/profile.hpp"
#include "profiler/cli/flags/arguments.hpp"

namespace callsift {

Flag metric_flag();
Metric chosen_metric(const Arguments& arguments);

/// A command's `own` flags, then --metric, --event and those of narrowing.hpp.
std::vector<Flag> with_profile_flags(std::vector<Flag> own);

/// The one operand. Throws if there is none, or more.
std::filesystem::path recording_operand(const Syntax& syntax, const Arguments& arguments);

/// Reads a recording, a callgrind file or folded stacks, and selects and reshapes it as the flags
/// of `with_profile_flags` ask. Names a recording from the binaries on disk if its recorder did
/// not. Throws if the file cannot be read, or does not hold the metric.
Profile load_profile(const std::filesystem::path& path, const Arguments& arguments,
                     SampleDetail detail = SampleDetail::merged);

/// The same without the selecting and reshaping, which `narrow` can do later.
Profile load_whole_profile(const std::filesystem::path& path, const Arguments& arguments,
                           SampleDetail detail = SampleDetail::merged);

void note_if_unfinished(Profile& profile);

}  // namespace callsift

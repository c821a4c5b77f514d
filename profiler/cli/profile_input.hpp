// What the commands that read a recording share: the FILE operand and the --metric flag.
#pragma once

#include <filesystem>

#include "formats/metric.hpp"
#include "formats/profile.hpp"
#include "formats/recording_reader.hpp"
#include "profiler/cli/arguments.hpp"

namespace callsift {

Flag metric_flag();
Metric chosen_metric(const Arguments& arguments);

/// The one operand. Throws if there is none, or more.
std::filesystem::path recording_operand(const Syntax& syntax, const Arguments& arguments);

/// Reads a recording with its samples merged, and names it from the binaries on disk if its
/// recorder did not. Throws if it cannot be read, or does not hold `metric`.
Profile load_profile(const std::filesystem::path& path, Metric metric,
                     SampleDetail detail = SampleDetail::merged);

}  // namespace callsift

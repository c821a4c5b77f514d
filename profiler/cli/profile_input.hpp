// Reads the profile that a command is about.
#pragma once

#include <filesystem>

#include "formats/recording/reader.hpp"
#include "profiler/cli/flags/query_flags.hpp"

namespace callsift {

/// The one operand. Throws if there is none, or more.
std::filesystem::path recording_operand(const Arguments& arguments);

/// Reads a recording, a callgrind file or folded stacks, and does not yet narrow it. Names a
/// recording from the binaries on disk if its recorder did not. Throws if the file cannot be read,
/// or does not hold the metric.
Profile load_whole_profile(const std::filesystem::path& path, const Query& query,
                           SampleDetail detail = SampleDetail::merged);

/// The same, and narrows it.
Profile load_profile(const std::filesystem::path& path, const Query& query,
                     SampleDetail detail = SampleDetail::merged);

void note_if_unfinished(Profile& profile);

}  // namespace callsift

// Reads a recording, a callgrind file or folded stacks, whichever the contents show a file to be.
#pragma once

#include <filesystem>
#include <string_view>

#include "formats/recording/reader.hpp"
#include "model/profile.hpp"

namespace callsift {

/// `event` chooses among a callgrind file's. The file is read once, so it may be a pipe.
/// Throws std::runtime_error if it cannot be read, or is none of the three.
Profile read_profile_file(const std::filesystem::path& path, SampleDetail detail,
                          std::string_view event = {});

}  // namespace callsift

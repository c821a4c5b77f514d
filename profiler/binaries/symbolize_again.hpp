// Names a finished recording again, from whatever binaries and debug files are at hand now.
#pragma once

#include <filesystem>

#include "model/profile.hpp"
#include "symbolizer/options.hpp"

namespace callsift {

/// Replaces the file all at once, and returns what it now holds. A module keeps its earlier names
/// if they were better. Throws if the file is still being recorded.
Profile symbolize_again(const std::filesystem::path& path, const symbolizer::Options& options);

}  // namespace callsift

// Reads a recording into the profile model, trusting nothing in it.
#pragma once

#include <filesystem>
#include <iosfwd>
#include <string_view>

#include "model/profile.hpp"

namespace callsift {

enum class SampleDetail {
  each,    // every sample, with its time
  merged,  // samples that differ only in time and weight become one: memory follows distinct stacks
  merged_with_history,  // the same, and the History of a run with switches, unless that is long
};

/// Reads up to the last whole chunk, and adds a note if there was more. Weights come back scaled.
/// Throws std::runtime_error if the file cannot be read, is not a recording, or is too new.
Profile read_recording(const std::filesystem::path& path, SampleDetail detail);

/// The same from a stream, which messages call `name`.
Profile read_recording(std::istream& in, std::string_view name, SampleDetail detail);

}  // namespace callsift

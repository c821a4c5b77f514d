// Reads the small text files of /proc and /sys, any of which a system may lack or hide.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace callsift {

/// Without its last line break. Empty if it cannot be read.
std::string kernel_text(const std::filesystem::path& path);

/// What follows `key` and any blanks or colon, on the first line that has it as its first word.
std::optional<std::string> kernel_field(const std::filesystem::path& path, std::string_view key);

/// The same, as a number.
std::optional<double> kernel_number(const std::filesystem::path& path, std::string_view key);

}  // namespace callsift

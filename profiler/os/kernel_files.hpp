// Reads the small text files of /proc and /sys, any of which a system may lack or hide.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace callsift {

/// Empty if it cannot be read.
std::string kernel_file(const std::filesystem::path& path);
/// The same, without its last line break.
std::string kernel_text(const std::filesystem::path& path);

/// What follows `key` and any blanks or colon, on the first line that has it as its first word.
std::optional<std::string> field_in(std::string_view text, std::string_view key);
/// The same in a file, as a number.
std::optional<double> kernel_number(const std::filesystem::path& path, std::string_view key);

/// Those that `text` begins with, between blanks.
std::vector<int> numbers_in(const std::string& text);
/// The entries of a folder that has only numbers as names, such as one of threads or descriptors.
std::vector<int> numbered_entries(const std::filesystem::path& folder);

}  // namespace callsift

#include "profiler/os/kernel_files.hpp"

#include <cstdlib>
#include <fstream>

namespace callsift {

std::string kernel_text(const std::filesystem::path& path) {
  std::ifstream file(path);
  std::string text;
  std::getline(file, text, '\0');
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

std::optional<std::string> kernel_field(const std::filesystem::path& path, std::string_view key) {
  constexpr std::string_view kSeparators = " \t:";
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(key) || line.find_first_of(kSeparators) != key.size()) continue;
    return line.erase(0, line.find_first_not_of(kSeparators, key.size()));
  }
  return std::nullopt;
}

std::optional<double> kernel_number(const std::filesystem::path& path, std::string_view key) {
  const std::optional<std::string> field = kernel_field(path, key);
  return field ? std::optional(std::strtod(field->c_str(), nullptr)) : std::nullopt;
}

}  // namespace callsift

#include "profiler/os/kernel_files.hpp"

#include <fstream>
#include <iterator>
#include <sstream>

namespace callsift {
namespace fs = std::filesystem;

std::string kernel_file(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return std::move(text).str();
}

std::string kernel_text(const fs::path& path) {
  std::string text = kernel_file(path);
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

std::optional<std::string> field_in(std::string_view text, std::string_view key) {
  constexpr std::string_view kSeparators = " \t:";
  for (std::size_t begin = 0; begin < text.size();) {
    const std::string_view line = text.substr(begin, text.find('\n', begin) - begin);
    begin += line.size() + 1;
    if (!line.starts_with(key) || line.find_first_of(kSeparators) != key.size()) continue;
    return std::string(line).erase(0, line.find_first_not_of(kSeparators, key.size()));
  }
  return std::nullopt;
}

std::optional<double> kernel_number(const fs::path& path, std::string_view key) {
  const std::optional<std::string> field = field_in(kernel_file(path), key);
  return field ? std::optional(std::strtod(field->c_str(), nullptr)) : std::nullopt;
}

std::vector<int> numbers_in(const std::string& text) {
  std::istringstream numbers(text);
  return {std::istream_iterator<int>(numbers), {}};
}

std::vector<int> numbered_entries(const fs::path& folder) {
  std::vector<int> numbers;
  std::error_code gone;
  for (fs::directory_iterator entry(folder, gone), end; entry != end; entry.increment(gone)) {
    numbers.push_back(std::stoi(entry->path().filename()));
  }
  return numbers;
}

}  // namespace callsift

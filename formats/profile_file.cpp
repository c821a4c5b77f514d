#include "formats/profile_file.hpp"

#include <fmt/format.h>

#include <fstream>

#include "formats/callgrind_reader.hpp"
#include "formats/folded_reader.hpp"

namespace callsift {

Profile read_profile_file(const std::filesystem::path& path, SampleDetail detail,
                          std::string_view event) {
  constexpr int kRecordingsFirstByte = 0x89;  // which begins no UTF-8 text
  const std::string name = path.string();
  std::ifstream in(path, std::ios::binary);
  const int first_byte = in.peek();  // a folder opens, and fails only when it is read
  if (in.fail()) {
    throw std::runtime_error(
        fmt::format("cannot read '{}': {}", name, std::generic_category().message(errno)));
  }
  if (first_byte == kRecordingsFirstByte) return read_recording(in, name, detail);

  std::string text;
  std::getline(in, text, '\0');
  if (!in.eof()) {
    throw std::runtime_error(fmt::format(
        "'{}' is not a callsift recording, nor callgrind or folded text. If it is compressed or "
        "UTF-16, convert it to plain UTF-8 first.",
        name));
  }
  if (is_callgrind(text)) return read_callgrind(text, name, event);
  Profile profile;
  try {
    profile = read_folded(text, name);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format(
        "{}. It was read as folded stacks, as it is not a callsift recording or a callgrind file.",
        error.what()));
  }
  if (profile.samples.empty()) {
    throw std::runtime_error(
        fmt::format("'{}' is empty: it is not a callsift recording, and holds no stacks.", name));
  }
  return profile;
}

}  // namespace callsift

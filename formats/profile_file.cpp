#include "formats/profile_file.hpp"

#include <fmt/format.h>

#include <fstream>
#include <iterator>

#include "formats/callgrind/reader.hpp"
#include "formats/folded/reader.hpp"
#include "formats/gzip_stream.hpp"

namespace callsift {
namespace {

std::string read_text(std::istream& in, const std::string& name) {
  constexpr std::string_view kGzipMagic = "\x1f\x8b\x08";
  std::string text;
  std::getline(in, text, '\0');  // so that an endless device is not read on
  if (!in.eof()) text += '\0';
  if (text.starts_with(kGzipMagic)) {
    text.append(std::istreambuf_iterator(in), {});
    try {
      text = gunzip_text(text);
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(fmt::format("'{}' {}.", name, error.what()));
    }
  }
  if (text.find('\0') != text.npos) {
    throw std::runtime_error(fmt::format(
        "'{}' is not a callsift recording, nor callgrind or folded text. Convert UTF-16 to UTF-8 "
        "first, and unpack any compressed file but gzipped text.",
        name));
  }
  return text;
}

}  // namespace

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

  const std::string text = read_text(in, name);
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

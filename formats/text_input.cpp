#include "formats/text_input.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

namespace callsift {

TextLines::TextLines(std::string_view text, std::string_view name) : rest_(text), name_(name) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (rest_.starts_with(kByteOrderMark)) rest_.remove_prefix(kByteOrderMark.size());
}

std::optional<std::string_view> TextLines::next() {
  while (!rest_.empty()) {
    const auto end = std::ranges::find_if(rest_, [](char c) { return c == '\n' || c == '\r'; });
    line_ = trimmed({rest_.begin(), end});
    rest_ = {end, rest_.end()};
    if (!rest_.empty()) rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : 1);
    ++number_;
    if (!line_.empty()) return line_;
  }
  return std::nullopt;
}

void TextLines::reject(std::string_view problem) const {
  constexpr std::size_t kQuoted = 60;
  throw std::runtime_error(fmt::format("'{}', line {}: {}: '{}{}'", name_, number_, problem,
                                       line_.substr(0, kQuoted),
                                       line_.size() > kQuoted ? "..." : ""));
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

Profile imported_profile(Import import) {
  return {.run = {.finished = true},
          .processes = {Process{}},
          .threads = {Thread{.process = 0}},
          .import = std::move(import)};
}

}  // namespace callsift

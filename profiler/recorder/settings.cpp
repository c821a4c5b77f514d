#include "profiler/recorder/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <stdexcept>

namespace callsift {
namespace {

struct Unit {
  std::string_view suffix;
  double factor;
};

std::string without_case_or_blanks(std::string_view text) {
  std::string plain;
  for (const unsigned char letter : text) {
    if (std::isspace(letter) == 0) plain += static_cast<char>(std::tolower(letter));
  }
  return plain;
}

std::optional<double> quantity(std::string_view text, std::initializer_list<Unit> units) {
  const std::string plain = without_case_or_blanks(text);
  double number = 0;
  const auto [rest, error] = std::from_chars(plain.data(), plain.data() + plain.size(), number);
  const auto* unit = std::ranges::find(units, std::string_view(rest), &Unit::suffix);
  if (error != std::errc() || unit == units.end() || !std::isfinite(number)) return std::nullopt;
  return number * unit->factor;
}

[[noreturn]] void refuse(std::string_view source, std::string_view text, std::string_view wanted) {
  throw std::runtime_error(fmt::format("{} is '{}', but must be {}.", source, text, wanted));
}

}  // namespace

std::uint32_t parse_frequency(std::string_view source, std::string_view text) {
  const auto hertz = quantity(text, {{"", 1}, {"hz", 1}, {"k", 1e3}, {"khz", 1e3}});
  if (!hertz || *hertz < 1 || *hertz > 10'000) {
    refuse(source, text, "a rate from 1 to 10000 Hz, such as 1000, 1k or 1kHz");
  }
  return static_cast<std::uint32_t>(std::lround(*hertz));
}

bool parse_toggle(std::string_view source, std::string_view text) {
  const std::string word = without_case_or_blanks(text);
  if (word == "1" || word == "on" || word == "yes" || word == "true") return true;
  if (word == "0" || word == "off" || word == "no" || word == "false") return false;
  refuse(source, text, "1, on, yes or true, or else 0, off, no or false");
}

std::chrono::nanoseconds parse_duration(std::string_view source, std::string_view text) {
  constexpr double kYearNs = 365 * 86'400e9;
  const auto ns = quantity(
      text, {{"", 1e9}, {"ms", 1e6}, {"s", 1e9}, {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}});
  if (!ns || *ns < 0 || *ns > kYearNs) {
    refuse(source, text, "a time of up to a year, such as 30 (seconds), 500ms, 5m or 1h");
  }
  return std::chrono::nanoseconds(std::llround(*ns));
}

std::uint64_t parse_size(std::string_view source, std::string_view text) {
  // clang-format off
  const auto bytes = quantity(text, {{"", 1}, {"b", 1},
                                     {"k", 0x1p10}, {"kib", 0x1p10}, {"kb", 1e3},
                                     {"m", 0x1p20}, {"mib", 0x1p20}, {"mb", 1e6},
                                     {"g", 0x1p30}, {"gib", 0x1p30}, {"gb", 1e9}});
  // clang-format on
  if (!bytes || *bytes < 4000 || *bytes > 0x1p60) {
    refuse(source, text, "a size of at least 4k, such as 500k, 100M or 2G");
  }
  return static_cast<std::uint64_t>(*bytes);
}

}  // namespace callsift

#include "model/text/quantities.hpp"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace callsift {
namespace {

struct Unit {
  Dimension dimension;
  std::string_view symbol;
  double size;
};

constexpr Dimension kCount = Dimension::count, kTime = Dimension::time, kSize = Dimension::size,
                    kRate = Dimension::rate, kShare = Dimension::share;

// clang-format off
constexpr Unit kUnits[] = {
    {kCount, "", 1}, {kCount, "k", 1e3}, {kCount, "M", 1e6}, {kCount, "G", 1e9},
    {kTime, "ns", 1}, {kTime, "us", 1e3}, {kTime, "µs", 1e3}, {kTime, "ms", 1e6},
    {kTime, "s", 1e9}, {kTime, "", 1e9},
    {kTime, "m", 60e9}, {kTime, "min", 60e9}, {kTime, "h", 3600e9},
    {kSize, "", 1}, {kSize, "B", 1}, {kSize, "kB", 1e3}, {kSize, "MB", 1e6}, {kSize, "GB", 1e9},
    {kSize, "KiB", 0x1p10}, {kSize, "MiB", 0x1p20}, {kSize, "GiB", 0x1p30},
    {kSize, "k", 0x1p10}, {kSize, "M", 0x1p20}, {kSize, "G", 0x1p30},
    {kRate, "", 1}, {kRate, "Hz", 1}, {kRate, "k", 1e3}, {kRate, "kHz", 1e3},
    {kShare, "", 1}, {kShare, "%", 1}};
// clang-format on

const Unit* find_unit(Dimension dimension, std::string_view symbol) {
  const Unit* unit = std::ranges::find_if(kUnits, [&](const Unit& one) {
    return one.dimension == dimension && one.symbol.size() == symbol.size() &&
           ::strncasecmp(one.symbol.data(), symbol.data(), symbol.size()) == 0;
  });
  return unit != std::end(kUnits) ? unit : nullptr;
}

/// How the values are printed that come to less than `below` in this unit.
struct Step {
  std::string_view symbol;
  int decimals;
  double below = HUGE_VAL;
};

/// The step is the first that suits `scale`.
std::string text_of(Dimension dimension, double value, double scale,
                    std::initializer_list<Step> steps) {
  const auto size_of = [&](const Step& step) { return find_unit(dimension, step.symbol)->size; };
  const Step& step = *std::find_if(steps.begin(), steps.end() - 1, [&](const Step& one) {
    return std::abs(scale) / size_of(one) < one.below;
  });
  return fmt::format("{:.{}f} {}", value / size_of(step), step.decimals, step.symbol);
}

std::string text_of(Dimension dimension, double value, std::initializer_list<Step> steps) {
  return text_of(dimension, value, value, steps);
}

}  // namespace

std::optional<double> parse_quantity(Dimension dimension, std::string_view text) {
  std::string plain(text);
  // Counts come in lists, where "1 2" is not meant as 12.
  if (dimension != kCount) {
    std::erase_if(plain, [](unsigned char one) { return std::isspace(one) != 0; });
  }
  double number = 0;
  const auto [rest, error] = std::from_chars(plain.data(), plain.data() + plain.size(), number);
  const Unit* unit = find_unit(dimension, rest);
  if (error != std::errc() || unit == nullptr || !std::isfinite(number)) return std::nullopt;
  return number * unit->size;
}

std::string time_text(std::uint64_t microseconds) {
  if (microseconds == 0) return "0";
  return text_of(kTime, 1e3 * static_cast<double>(microseconds),
                 {{"us", 0, 1000}, {"ms", 1, 999.95}, {"s", 2}});
}

// clang-format off
std::string seconds_text(double seconds) {
  if (seconds == 0) return "0";
  return text_of(kTime, 1e9 * seconds, {{"us", 1, 100}, {"us", 0, 999.95},
                                        {"ms", 3, 9.9995}, {"ms", 2, 99.995}, {"ms", 1, 999.95},
                                        {"s", 3, 10}, {"s", 2, 100}, {"s", 1}});
}

std::string nanoseconds_text(double ns) {
  return text_of(kTime, ns, {{"ns", 1, 999.95},
                             {"us", 3, 9.9995}, {"us", 2, 99.995}, {"us", 1, 999.95},
                             {"ms", 3, 9.9995}, {"ms", 2, 99.995}, {"ms", 1, 999.95},
                             {"s", 3, 9.9995}, {"s", 2, 99.995}, {"s", 1}});
}
// clang-format on

std::string part_of_seconds_text(double seconds, double whole_s) {
  const std::string text =
      text_of(kTime, 1e9 * seconds, 1e9 * whole_s, {{"ms", 1, 100}, {"ms", 0, 10'000}, {"s", 2}});
  return text.find_first_of("123456789") == text.npos ? "0" : text;
}

std::string size_text(double bytes) {
  return text_of(kSize, bytes,
                 {{"B", 0, 1000}, {"KiB", 1, 999.95}, {"MiB", 1, 999.95}, {"GiB", 2}});
}

std::string memory_text(double bytes) {
  return text_of(kSize, bytes, {{"MiB", 1, 1000}, {"GiB", 2}});
}

std::string count_text(std::uint64_t count) {
  if (count < 1000) return std::to_string(count);
  return fmt::format("{},{:03}", count_text(count / 1000), count % 1000);
}

std::string events_text(double count) {
  if (count < 1e6) return count_text(std::llround(count));
  return text_of(kCount, count, {{"M", 3, 9.9995}, {"M", 2, 99.995}, {"M", 1, 999.95}, {"G", 3}});
}

std::string share_text(std::uint64_t part, std::uint64_t whole) {
  const double share = whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
  const std::string text = fmt::format("{:.1f}%", 100 * share);
  return part < whole && text == "100.0%" ? "99.9%" : text;  // 100% is kept for the whole
}

std::string counted(std::uint64_t count, std::string_view noun) {
  const std::string_view plural = noun.ends_with('s') || noun.ends_with("ch") ? "es" : "s";
  return fmt::format("{} {}{}", count_text(count), noun, count == 1 ? "" : plural);
}

}  // namespace callsift

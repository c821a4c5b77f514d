#include "model/text/quantities.hpp"

#include <fmt/format.h>

namespace callsift {

std::string time_text(std::uint64_t microseconds) {
  const auto amount = static_cast<double>(microseconds);
  if (microseconds == 0) return "0";
  if (microseconds < 1000) return fmt::format("{} us", microseconds);
  if (microseconds < 999'950) return fmt::format("{:.1f} ms", amount / 1e3);
  return fmt::format("{:.2f} s", amount / 1e6);
}

std::string count_text(std::uint64_t count) {
  if (count < 1000) return std::to_string(count);
  return fmt::format("{},{:03}", count_text(count / 1000), count % 1000);
}

std::string amount_text(std::uint64_t amount, Metric metric) {
  return metric == Metric::switches ? count_text(amount) : time_text(amount);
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

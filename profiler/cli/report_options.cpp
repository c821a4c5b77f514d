#include "profiler/cli/report_options.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <iostream>

#include "profiler/views/output/terminal.hpp"

namespace callsift {
namespace {
constexpr std::size_t kRowsOnTerminal = 30;
}

Flag limit_flag() {
  return {"limit", "N",
          fmt::format("show N rows, or all for 0; the default is {} on a terminal, and all in a "
                      "pipe, a file or JSON",
                      kRowsOnTerminal)};
}

Flag full_names_flag() { return {"full-names", "", "never shorten or cut a name"}; }

Flag json_flag() { return {"json", "", "print JSON, with times in microseconds"}; }

std::size_t chosen_limit(const Arguments& arguments) {
  const std::optional<std::string> given = arguments.value("limit");
  if (!given) {
    const bool is_screen = terminal_of(std::cout).interactive && !arguments.has("json");
    return is_screen ? kRowsOnTerminal : kAllRows;
  }
  std::size_t rows = 0;
  const auto [end, error] = std::from_chars(given->data(), given->data() + given->size(), rows);
  if (error != std::errc() || *end != '\0') {
    throw std::runtime_error(fmt::format("--limit takes a number of rows, not '{}'.", *given));
  }
  return rows > 0 ? rows : kAllRows;
}

std::optional<double> chosen_share(const Arguments& arguments, std::string_view flag) {
  const std::optional<std::string> given = arguments.value(flag);
  if (!given) return std::nullopt;
  double percent = -1;
  const std::string_view rest =
      std::from_chars(given->data(), given->data() + given->size(), percent).ptr;
  if (!std::isfinite(percent) || percent < 0 || !(rest.empty() || rest == "%")) {
    throw std::runtime_error(
        fmt::format("--{} takes a percentage such as 5%, not '{}'.", flag, *given));
  }
  return percent / 100;
}

}  // namespace callsift

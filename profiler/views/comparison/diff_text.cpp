// Prints the result of `callsift diff` for people.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ostream>

#include "model/text/printable.hpp"
#include "model/text/quantities.hpp"
#include "profiler/views/comparison/result.hpp"
#include "profiler/views/report/cells.hpp"
#include "profiler/views/runs/series.hpp"

namespace callsift {
namespace {

std::string whole_text(const ComparisonResult& result) {
  const Change& whole = result.difference.whole;
  if (result.comparison.normalize) return "Shares of each run's whole are compared.";
  const std::string interval =
      whole.before > 0 ? fmt::format(" Its 95% interval is {}.", interval_text(whole)) : "";
  if (whole.growth == 0) return "The whole is the same." + interval;
  return fmt::format("{} whole {} by {}{}, which is {} the noise.{}",
                     result.comparison.speed ? "At equal CPU speed, the" : "The",
                     whole.growth > 0 ? "grew" : "fell", result.amount(std::abs(whole.growth)),
                     whole.before > 0 ? " (" + percent_text(whole.growth, whole.before) + ')' : "",
                     whole.significant ? "beyond" : "within", interval);
}

}  // namespace

void print_diff_text(const ComparisonResult& result, std::ostream& out) {
  const auto say = [&](const std::string& text) { print_paragraph(printable(text), out); };
  const Difference& difference = result.difference;
  for (const std::size_t side : {0, 1}) {
    say(fmt::format("{} {}: {}, in {}", result.metric().title, kSides.at(side),
                    result.amount(side == 0 ? difference.whole.before : difference.whole.after),
                    result.side_text(side)));
  }
  say(whole_text(result));
  if (difference.wall) {
    const Headline wall = result.headlines(printable).back();
    say(fmt::format("{} went from {} to {} ({}{}). Its 95% interval is {}.", wall.title,
                    wall.before, wall.after, percent_text(wall.change.growth, wall.change.before),
                    result.comparison.speed ? " at equal speed" : "", interval_text(wall.change)));
  }
  print_notes(result.notes, out);
  out << '\n';
  print_rows(result.function_table(false), result.options, out);
  out << '\n';
  const auto changed = std::ranges::count_if(difference.functions, &FunctionChange::significant);
  say(changed == 0 ? "No function changed beyond the noise."
                   : counted(changed, "function") + " changed beyond the noise (*).");
  say(result.noise_text());
  out << '\n';
  print_verdict(result.verdict(), result.reason(printable), out);
  if (const std::string warning = result.wall_warning(); !warning.empty()) {
    say("WARNING: " + warning);
  }
}

}  // namespace callsift

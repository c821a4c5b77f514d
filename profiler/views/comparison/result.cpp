#include "profiler/views/comparison/result.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "model/notes/make_note.hpp"
#include "model/text/short_names.hpp"
#include "profiler/analysis/comparison/measurements.hpp"

namespace callsift {
namespace {

/// `value` is on the scale of the old whole.
std::string size_of(const ComparisonResult& result, double value) {
  if (!result.comparison.normalize) return result.amount(value);
  return fmt::format("{:.1f}%", 100 * value / result.difference.whole.before);
}

Row cells_of(const ComparisonResult& result, const Change& change) {
  const Change& whole = result.difference.whole;
  const double now =
      result.comparison.normalize ? change.after * whole.before / whole.after : change.after;
  const std::string size = size_of(result, std::abs(change.growth));
  const std::string_view sign = size == size_of(result, 0) ? "" : change.growth > 0 ? "+" : "-";
  return {size_of(result, change.before), size_of(result, now),
          fmt::format("{}{}{}", sign, size, change.significant ? '*' : ' '),
          result.interval_cell(change)};
}

bool is_telling(const FunctionChange& row, const Change& whole) {
  constexpr double kLeastPart = 0.05;
  constexpr double kNearlyAll = 0.9;
  // Such as `main`: it only repeats what is said of the whole.
  const bool is_root =
      row.total.before >= kNearlyAll * whole.before && row.total.after >= kNearlyAll * whole.after;
  return row.self.significant || (row.total.significant && !is_root) ||
         (whole.significant && row.self.growth / whole.growth > kLeastPart);
}

}  // namespace

std::string ComparisonResult::side_text(std::size_t side) const {
  if (plan) return printable_command(plan->commands.at(side));
  const std::size_t runs = files.at(side).size();
  return runs == 1 ? files.at(side).front() : fmt::format("the mean of {} runs", runs);
}

std::string ComparisonResult::name(const FunctionChange& row) const {
  return options.full_names ? row.name : short_name(row.name);
}

std::string ComparisonResult::amount(double value) const {
  return amount_text(static_cast<std::uint64_t>(std::round(value)), comparison.metric.unit);
}

std::vector<Headline> ComparisonResult::headlines(Quote quote) const {
  std::vector<Headline> found;
  if (!has_runs()) return found;
  if (const Change& whole = difference.whole; !comparison.normalize) {
    const std::string_view title = comparison.metric.title;
    found.push_back({comparison.before.front().import ? quote(title) : std::string(title), whole,
                     amount(whole.before), amount(whole.after)});
  }
  // The metric of that name adds up all the threads.
  const char* title = comparison.metric == wall_time() ? "Elapsed time" : "Wall time";
  if (difference.wall) found.push_back(time_headline(title, *difference.wall));
  return found;
}

std::string ComparisonResult::reason(Quote quote) const {
  if (!has_runs()) return "No timed round was complete.";
  const auto [change, function] = decisive();
  if (verdict() != change->verdict)
    return "The rounds that ended are not slower, but a later run did not end.";
  const std::string limit = threshold_text(gate.threshold) + " of the old whole";
  const std::vector<Headline> all = headlines(quote);
  if (function != nullptr && change->verdict == Verdict::slower) {
    return fmt::format("Regression: {} grew by {}, which is over {}.{}", quote(name(*function)),
                       size_of(*this, change->growth), limit,
                       comparison.normalize ? "" : detectable_text(difference.whole));
  }
  if (function != nullptr) {
    return fmt::format("The share of {} may or may not have grown by over {}. {}",
                       quote(name(*function)), limit, more_runs_text(*change));
  }
  if (comparison.normalize) return fmt::format("No function's share grew by over {}.", limit);
  if (plan || change->verdict != Verdict::slower) {
    const bool was_lenient =
        change->verdict == Verdict::not_slower &&
        difference.whole.interval.high > gate.threshold * difference.whole.before;
    return reason_text(std::span(all).first(plan ? all.size() : 1), gate.threshold) +
           (was_lenient ? fmt::format(" {} is so small that it may grow by {}.", all.front().title,
                                      amount(difference.whole.limit))
                        : "");
  }
  return fmt::format("Regression: the whole grew by {}, which is over {}.{}",
                     amount(change->growth), limit, detectable_text(*change));
}

Notes ComparisonResult::wall_warnings() const {
  if (!has_runs() || comparison.normalize || !wall_grew_alone(difference, comparison.metric)) {
    return {};
  }
  if (plan && difference.wall->verdict != Verdict::slower) return {};
  const bool advises = comparison.metric != wall_time();
  return {make_note("wall_grew_alone", comparison.metric == cpu_time() ? "CPU time" : "the metric",
                    percent_text(difference.wall->growth, difference.wall->before),
                    percent_text(difference.whole.growth, difference.whole.before),
                    note_if(advises && plan, "see_wall"),
                    note_if(advises && !plan, "record_wall"))};
}

std::string ComparisonResult::noise_text(std::string_view mark) const {
  std::string noise = "the variation between runs";
  if (comparison.before.size() + comparison.after.size() == 2) {
    noise = is_simulated(comparison.before.front())
                ? "next to none, as the counts are simulated"
                : fmt::format("that of sampling, and the {} by which runs may vary on any machine",
                              threshold_text(comparison.design.variation));
  }
  return fmt::format(
      "Noise is {}. {} is beyond it at 95%{}. Intervals are in percent of the old whole.", noise,
      mark,
      difference.comparisons > 1 ? ", over " + counted(difference.comparisons, "comparison") : "");
}

std::string ComparisonResult::interval_cell(const Change& change) const {
  const Interval& interval = change.interval;
  const double whole = difference.whole.before;
  if (whole == 0 || interval.low == interval.high) return {};
  const double low = 100 * interval.low / whole;
  const double high = 100 * interval.high / whole;
  const int decimals = std::max(std::abs(low), std::abs(high)) < 9.95 ? 1 : 0;
  return fmt::format("{0:+.{2}f}..{1:+.{2}f}%", low, high, decimals);
}

TextTable ComparisonResult::function_table(bool only_telling) const {
  TextTable table{{{"Self was", ColumnKind::aside},
                   {"now", ColumnKind::aside},
                   {"Self change"},
                   {"Interval"},
                   {"Total was", ColumnKind::aside},
                   {"now", ColumnKind::aside},
                   {"Total change"},
                   {"Interval"},
                   {"Verdict", ColumnKind::label},
                   {"Function", ColumnKind::name},
                   {"Source", ColumnKind::detail}}};
  for (const FunctionChange& row : difference.functions) {
    if (only_telling && !is_telling(row, difference.whole)) continue;
    std::string source(base_name(row.file));
    if (row.line != 0 && !source.empty()) source += fmt::format(":{}", row.line);
    table.rows.push_back(joined(cells_of(*this, row.self), cells_of(*this, row.total),
                                Row{std::string(word_of(row.verdict())), name(row), source}));
  }
  return table;
}

}  // namespace callsift

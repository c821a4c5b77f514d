// Prints the result of `diff` or `compare` as JSON.
#include <cmath>
#include <nlohmann/json.hpp>

#include "profiler/views/comparison/result.hpp"

namespace callsift {
namespace {

/// One run's costs are whole numbers, as they are in a report; a mean may not be.
Json number_json(double value) {
  const bool is_whole = value == std::round(value) && std::abs(value) < 0x1p62;
  return is_whole ? Json(static_cast<std::int64_t>(value)) : Json(value);
}

Json trial_json(const TrialPlan& plan, TrialEnd end) {
  constexpr std::array kEnds = {"verdict", "runs", "time", "interrupt"};
  return {{"before_command", plan.commands[0]},
          {"after_command", plan.commands[1]},
          {"runs", plan.series.runs},
          {"warmup", plan.series.warmup},
          {"cpus", or_null(plan.series.cpus)},
          {"stopped_by", kEnds.at(static_cast<std::size_t>(end))}};
}

}  // namespace

Json change_json(const Change& change, double unit) {
  const auto amount = [&](double value) { return number_json(value / unit); };
  return {{"before", amount(change.before)},
          {"after", amount(change.after)},
          {"change", amount(change.growth)},
          {"change_ci", {amount(change.interval.low), amount(change.interval.high)}},
          {"smallest_detectable", amount(change.detectable)},
          {"p_value", change.p_value},
          {"significant", change.significant},
          {"verdict", word_of(change.verdict)},
          {"more_runs", or_null(change.more_runs)}};
}

void print_json(const ComparisonResult& result, std::ostream& out) {
  const Difference& difference = result.difference;
  const auto regression = [&](Verdict verdict) {
    return result.gate.is_on ? Json(verdict == Verdict::slower) : Json();
  };
  Json document = start_document({{"unit", result.comparison.metric.unit.word},
                                  {"metric", result.comparison.metric.word},
                                  {"before_files", result.files[0]},
                                  {"after_files", result.files[1]},
                                  {"normalized", result.comparison.normalize},
                                  {"speed_corrected", result.comparison.speed.has_value()},
                                  {"comparisons", difference.comparisons}},
                                 joined(result.notes, result.wall_warnings()));
  document.update(
      {{"regression", regression(result.verdict())},
       {"verdict", word_of(result.verdict())},
       {"threshold", result.gate.threshold},
       {"more_runs", result.has_runs() ? or_null(result.decisive().first->more_runs) : Json()},
       {"whole", result.has_runs() ? change_json(difference.whole) : Json()},
       {"wall", difference.wall ? change_json(*difference.wall) : Json()}});
  if (result.plan) document.update(trial_json(*result.plan, result.end));
  Json& rows = document["functions"] = Json::array();
  for (const FunctionChange& row : first_rows(difference.functions, result.options.limit)) {
    rows.push_back({{"name", row.name},
                    {"before", number_json(row.self.before)},
                    {"after", number_json(row.self.after)},
                    {"significant", row.significant()},
                    {"regression", regression(row.verdict())},
                    {"verdict", word_of(row.verdict())},
                    {"self", change_json(row.self)},
                    {"total", change_json(row.total)},
                    {"file", or_null(row.file)},
                    {"line", or_null(row.line)},
                    {"module", or_null(row.module)}});
  }
  print_document(document, out);
}

}  // namespace callsift

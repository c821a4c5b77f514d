// Prints the results of the commands that run a program repeatedly, as JSON.
#include <nlohmann/json.hpp>
#include <ostream>

#include "profiler/cli/stat_result.hpp"

namespace callsift {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kSchema = 1;  // changes only if a field is removed or changes its meaning

Json interval_json(const Estimate& estimate) {
  return estimate.interval ? Json{estimate.interval->low, estimate.interval->high} : Json();
}

/// Adds the fields `name` and `name_ci`.
void add_estimate(Json& object, const std::string& name, const Estimate& estimate) {
  object[name] = estimate.value;
  object[name + "_ci"] = interval_json(estimate);
}

Json start_document(const SeriesPlan& plan, const std::vector<std::string>& notes) {
  return {{"schema", kSchema},
          {"runs", plan.runs},
          {"warmup", plan.warmup},
          {"cpus", plan.cpus.empty() ? Json() : Json(plan.cpus)},
          {"notes", notes}};
}

void print_document(const Json& document, std::ostream& out) {
  // Only ASCII, so that no control character from a name reaches a terminal.
  out << document.dump(2, ' ', true, Json::error_handler_t::replace) << '\n';
}

Json figure_json(const RunFigure& figure) {
  if (!figure.distribution) return {{"median", nullptr}, {"unavailable", figure.remark}};
  Json object;
  add_estimate(object, "median", figure.distribution->median);
  object["min"] = figure.distribution->min;
  object["max"] = figure.distribution->max;
  object["spread"] = figure.distribution->spread;
  object["outliers"] = figure.distribution->outliers;
  object["values"] = figure.values;
  if (!figure.remark.empty()) object["remark"] = figure.remark;
  return object;
}

}  // namespace

void print_json(const StatResult& result, std::ostream& out) {
  Json document = start_document(result.plan, result.notes);
  for (const TimedCommand& timed : result.commands) {
    Json object = {{"command", timed.command}};
    for (const RunFigure& figure : timed.figures) {
      (figure.is_counter ? object["counters"] : object)[std::string(figure.key)] =
          figure_json(figure);
    }
    Json& causes = object["causes"] = Json::array();
    for (const SlowCause& cause : timed.causes) {
      causes.push_back({{"cause", cause.word}, {"explanation", cause.explanation}});
    }
    document["commands"].push_back(std::move(object));
  }
  if (result.ratio) add_estimate(document, "ratio", *result.ratio);
  print_document(document, out);
}

}  // namespace callsift

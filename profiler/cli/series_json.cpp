// Prints the results of `stat`, `overhead`, `scale` and `doctor` as JSON.
#include <nlohmann/json.hpp>
#include <ostream>

#include "profiler/cli/comparison/change_json.hpp"
#include "profiler/cli/doctor_result.hpp"
#include "profiler/cli/overhead_result.hpp"
#include "profiler/cli/scale_result.hpp"
#include "profiler/cli/stat_result.hpp"

namespace callsift {
namespace {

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

/// The fields `median_s`, `median_s_ci` and `times_s`.
void add_times(Json& object, const Estimate& median, const std::vector<double>& times) {
  add_estimate(object, "median_s", median);
  object["times_s"] = times;
}

Json loss_json(const TimeSplit& lost) {
  Json object = {{"total", lost.total()}};
  for (const LossCause& cause : kLossCauses) object[std::string(cause.word)] = lost.*cause.part;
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
  if (result.wall) {
    document["verdict"] = word_of(result.wall->verdict);
    document["threshold"] = result.gate.threshold;
    document["wall"] = change_json(*result.wall, 1e6);
  }
  print_document(document, out);
}

void print_json(const OverheadResult& result, std::ostream& out) {
  const ProfilingCost& cost = result.cost;
  Json document = start_document(result.plan, result.notes);
  document["command"] = result.command;
  document["frequency_hz"] = result.frequency_hz;
  for (const ModeCost& mode : cost.modes) {
    Json object = {{"name", mode.name}};
    add_times(object, mode.wall_s, mode.times_s);
    add_estimate(object, "ratio", mode.ratio);
    object["samples"] = mode.effort ? Json(mode.effort->samples) : Json();
    object["handler_s_per_sample"] =
        mode.handler_s_per_sample ? Json(*mode.handler_s_per_sample) : Json();
    object["recorder_s"] = mode.effort ? Json(mode.effort->recorder_s) : Json();
    document["modes"].push_back(std::move(object));
  }
  add_estimate(document, "stacks_ratio", cost.stacks_ratio);
  add_estimate(document, "switches_ratio", cost.switches_ratio);
  document["voluntary_switches_per_s"] = cost.voluntary_switches_per_s;
  document["involuntary_switches_per_s"] = cost.involuntary_switches_per_s;
  document["verdict"] = cost.verdict;
  print_document(document, out);
}

void print_json(const ScaleResult& result, std::ostream& out) {
  Json document = start_document(result.plan, result.notes);
  document["command"] = result.command;
  for (const ScalePoint& point : result.scaling.points) {
    Json object = {{"threads", point.threads}, {"threads_seen", point.threads_seen}};
    add_times(object, point.wall_s, point.times_s);
    add_estimate(object, "speed_up", point.speed_up);
    add_estimate(object, "efficiency", point.efficiency);
    object["lost_s"] = loss_json(point.lost);
    document["points"].push_back(std::move(object));
  }
  Json& functions = document["functions"] = Json::array();
  for (const auto& [function, lost] : result.scaling.functions) {
    functions.push_back({{"name", function.first},
                         {"module", function.second.empty() ? Json() : Json(function.second)},
                         {"lost_s", loss_json(lost)}});
  }
  document["cause"] = result.scaling.cause ? Json(result.scaling.cause->word) : Json();
  document["verdict"] = result.verdict;
  document["next"] = result.next_commands;
  print_document(document, out);
}

void print_json(const std::vector<Check>& checks, std::ostream& out) {
  Json document = {{"schema", kSchema}};
  for (const Check& check : checks) {
    document["checks"].push_back({{"topic", check.topic},
                                  {"status", health_word(check.health)},
                                  {"finding", check.finding}});
  }
  print_document(document, out);
}

}  // namespace callsift

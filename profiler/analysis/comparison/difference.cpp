#include "profiler/analysis/comparison/difference.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <tuple>

#include "profiler/analysis/comparison/measurements.hpp"

namespace callsift {
namespace {

using Series = std::vector<Measurement>;  // one for each run: those before, then those after
using Factors = std::vector<double> SpeedCorrection::*;

double mean_of(std::span<const Measurement> runs) {
  double sum = 0;
  for (const Measurement& run : runs) sum += run.amount;
  return sum / static_cast<double>(runs.size());
}

/// The costs stay as they were measured, however the runs were scaled to judge them.
Change with_costs_of(const Change& measured, Change judged) {
  judged.before = measured.before;
  judged.after = measured.after;
  return judged;
}

/// Whether one cost changed, and where the answer goes.
struct Question {
  Contrast contrast;
  std::vector<Change*> askers;
};

class Runs {
 public:
  explicit Runs(const Comparison& comparison)
      : comparison_(comparison), before_(comparison.before.size()), design_(comparison.design) {
    if (comparison.speed) design_.doubt = comparison.speed->doubt;
    for (const std::span<const Profile> side : {comparison.before, comparison.after}) {
      for (const Profile& profile : side) {
        runs_.push_back(
            measure(profile, comparison.metric, comparison.period, comparison.is_selection));
        wholes_.push_back(runs_.back().whole);
        if (!profile.import) walls_.push_back(duration_of(profile));
        for (const auto& [name, row] : runs_.back().functions) {
          newest_[name] = {&profile, row.function};
        }
      }
    }
  }

  Change whole() const {
    if (comparison_.normalize) return means_of(wholes_);
    return judge_alone(wholes_, &SpeedCorrection::cpu_factors, design_);
  }

  std::optional<Change> wall() const {
    if (walls_.size() != runs_.size()) return std::nullopt;
    return judge_alone(walls_, &SpeedCorrection::wall_factors, design_for_wall(design_));
  }

  /// Adds the functions, with their means alone. A leaf's total is its self cost, and a root's the
  /// whole: such a question is asked only once.
  std::vector<Question> ask_about_functions(Difference& difference) const {
    std::vector<Question> questions;
    difference.functions.reserve(newest_.size());  // the questions point into it
    for (const auto& [name, newest] : newest_) {
      const auto& [profile, id] = newest;
      const Function& function = profile->functions[id];
      const Series self = series_of(name, &FunctionMeasurements::self);
      const Series total = series_of(name, &FunctionMeasurements::total);
      FunctionChange& row = difference.functions.emplace_back(FunctionChange{
          function.name, function.file == kNone ? "" : profile->files[function.file], function.line,
          function.module == kNone ? "" : profile->modules[function.module].path, means_of(self),
          means_of(total)});
      const auto ask = [&](Change& change, const Series& series, bool was_just_asked) {
        if (change.before == 0 && change.after == 0) return;
        if (is_same_cost(change, difference.whole)) {
          change = difference.whole;
          return;
        }
        if (!was_just_asked) questions.push_back({contrast_of(series)});
        questions.back().askers.push_back(&change);
      };
      ask(row.self, self, false);
      ask(row.total, total, is_same_cost(row.self, row.total));
    }
    return questions;
  }

 private:
  static bool is_same_cost(const Change& a, const Change& b) {
    return a.before == b.before && a.after == b.after;
  }

  std::span<const Measurement> before(const Series& all) const { return {all.data(), before_}; }
  std::span<const Measurement> after(const Series& all) const {
    return std::span(all).subspan(before_);
  }

  Change means_of(const Series& series) const {
    return {mean_of(before(series)), mean_of(after(series))};
  }

  Series at_one_speed(Series series, Factors factors) const {
    for (std::size_t run = 0; comparison_.speed && run < series.size(); ++run) {
      series[run].amount *= (*comparison_.speed.*factors)[run];
    }
    return series;
  }

  Change judge_alone(const Series& series, Factors factors, const Design& design) const {
    const Series even = at_one_speed(series, factors);
    return with_costs_of(means_of(series),
                         judge_whole(before(even), after(even), design, comparison_.threshold));
  }

  Series series_of(std::string_view name, Measurement FunctionMeasurements::*cost) const {
    Series series;
    for (const RunMeasurements& run : runs_) {
      const auto found = run.functions.find(name);
      series.push_back(found == run.functions.end() ? Measurement{0, run.usual_weight}
                                                    : found->second.*cost);
    }
    return series;
  }

  /// With shares, scales each run to the old whole. A share varies less than a cost: not at all
  /// at 100%.
  Contrast contrast_of(Series series) const {
    Design design = design_;
    series = at_one_speed(std::move(series), &SpeedCorrection::cpu_factors);
    if (comparison_.normalize) {
      constexpr double kLeastRest = 1e-3;
      const double old_whole = mean_of(before(wholes_));
      const double rest = std::max(1 - mean_of(series) / mean_of(wholes_), kLeastRest);
      design.variation *= kExpectedShare * rest;
      for (std::size_t run = 0; run < series.size(); ++run) {
        const double factor = old_whole / wholes_[run].amount;
        series[run].amount *= factor;
        series[run].sample_weight *= runs_[run].is_counted ? factor : factor * rest;
      }
    }
    Contrast found = contrast(before(series), after(series), design);
    allow_for_old_share(found, mean_of(before(wholes_)), before_);
    return found;
  }

  const Comparison& comparison_;
  std::size_t before_;
  Design design_;
  std::vector<RunMeasurements> runs_;
  Series wholes_;
  Series walls_;
  std::map<std::string_view, std::pair<const Profile*, FunctionId>> newest_;
};

void answer(std::vector<Question>& questions, const Standard& standard) {
  std::vector<double> p_values;
  p_values.reserve(questions.size());
  for (const Question& question : questions) p_values.push_back(question.contrast.own_p_value);
  p_values = corrected_p_values(p_values);
  for (std::size_t index = 0; index < questions.size(); ++index) {
    auto& [contrast, askers] = questions[index];
    contrast.p_value = std::max(contrast.p_value, p_values[index]);
    const Change change = with_costs_of(*askers.front(), judge(contrast, standard));
    for (Change* asker : askers) *asker = change;
  }
}

}  // namespace

Difference compare(const Comparison& comparison) {
  const Runs runs(comparison);
  // The whole is one question, however many functions there are, so it needs no correction.
  Difference difference{runs.whole(), runs.wall()};
  std::vector<Question> questions = runs.ask_about_functions(difference);
  difference.comparisons = questions.size();
  answer(questions,
         {comparison.design, comparison.threshold * difference.whole.before,
          std::min(comparison.before.size(), comparison.after.size()), questions.size()});
  std::ranges::stable_sort(difference.functions, std::greater(), [](const FunctionChange& row) {
    return std::tuple(row.self.significant, row.total.significant,
                      std::abs(row.total.significant && !row.self.significant ? row.total.growth
                                                                              : row.self.growth),
                      std::abs(row.total.growth));
  });
  return difference;
}

bool wall_grew_alone(const Difference& difference, const Metric& metric) {
  constexpr double kLeastUs = 5000;  // one wait for a CPU can take as long
  const Change& whole = difference.whole;
  const std::optional<Change>& wall = difference.wall;
  if (!wall) return false;
  // Threads that run side by side each add only their part.
  const double threads = std::max(whole.after / std::max(wall->after, 1.0), 1.0);
  const double explained = metric.is_time() ? std::max(whole.growth, 0.0) / threads : 0;
  return wall->growth - explained > std::max({kUsualThreshold * wall->before, kLeastUs, explained});
}

}  // namespace callsift

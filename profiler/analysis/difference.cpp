#include "profiler/analysis/difference.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <tuple>

#include "profiler/analysis/measurements.hpp"

namespace callsift {
namespace {

using Series = std::vector<Measurement>;  // one for each run: those before, then those after

double mean_of(std::span<const Measurement> runs) {
  double sum = 0;
  for (const Measurement& run : runs) sum += run.amount;
  return sum / static_cast<double>(runs.size());
}

class Runs {
 public:
  explicit Runs(const Comparison& comparison)
      : before_(comparison.before.size()), normalize_(comparison.normalize) {
    for (const std::span<const Profile> side : {comparison.before, comparison.after}) {
      for (const Profile& profile : side) {
        runs_.push_back(measure(profile, comparison.metric, comparison.period));
        wholes_.push_back(runs_.back().whole);
        for (const auto& [name, row] : runs_.back().functions) {
          newest_[name] = {&profile, row.function};
        }
      }
    }
  }

  Change whole() const { return change_of(wholes_); }

  /// Their p-values are not yet corrected.
  std::vector<FunctionChange> functions() const {
    std::vector<FunctionChange> changes;
    for (const auto& [name, newest] : newest_) {
      const auto& [profile, id] = newest;
      const Function& function = profile->functions[id];
      changes.push_back({function.name, function.file == kNone ? "" : profile->files[function.file],
                         function.line,
                         function.module == kNone ? "" : profile->modules[function.module].path,
                         change_of(series_of(name, &FunctionMeasurements::self)),
                         change_of(series_of(name, &FunctionMeasurements::total))});
    }
    return changes;
  }

 private:
  Series series_of(std::string_view name, Measurement FunctionMeasurements::*cost) const {
    Series series;
    for (const RunMeasurements& run : runs_) {
      const auto found = run.functions.find(name);
      series.push_back(found == run.functions.end() ? Measurement{0, run.whole.sample_weight}
                                                    : found->second.*cost);
    }
    return series;
  }

  /// Scales each run to the old whole. A share varies less than a count: not at all at 100%.
  Series as_shares(Series series) const {
    constexpr double kLeastRest = 1e-6;
    const double old_whole = mean_of(std::span(wholes_).first(before_));
    const double rest = std::max(1 - mean_of(series) / std::max(mean_of(wholes_), 1.0), kLeastRest);
    for (std::size_t run = 0; run < series.size(); ++run) {
      const double whole = std::max(wholes_[run].amount, 1.0);
      series[run] = {series[run].amount / whole * old_whole,
                     series[run].sample_weight / whole * std::max(old_whole, 1.0) * rest};
    }
    return series;
  }

  Change change_of(const Series& series) const {
    const Series compared = normalize_ ? as_shares(series) : series;
    const auto before = std::span(compared).first(before_);
    const auto after = std::span(compared).subspan(before_);
    return {mean_of(std::span(series).first(before_)), mean_of(std::span(series).subspan(before_)),
            mean_of(after) - mean_of(before), p_value_of_change(before, after)};
  }

  std::size_t before_;
  bool normalize_;
  std::vector<RunMeasurements> runs_;
  Series wholes_;
  std::map<std::string_view, std::pair<const Profile*, FunctionId>> newest_;
};

bool is_same_cost(const Change& a, const Change& b) {
  return a.before == b.before && a.after == b.after;
}

/// A leaf's total is its self cost, and a root's the whole: such a question is asked only once.
void correct(Difference& difference) {
  std::vector<double> p_values = {difference.whole.p_value};
  std::vector<std::pair<Change*, std::size_t>> answers = {{&difference.whole, 0}};
  const auto ask = [&](Change& change, bool was_just_asked) {
    if (change.before == 0 && change.after == 0) return;
    if (is_same_cost(change, difference.whole)) return answers.push_back({&change, 0});
    if (!was_just_asked) p_values.push_back(change.p_value);
    answers.emplace_back(&change, p_values.size() - 1);
  };
  for (FunctionChange& function : difference.functions) {
    ask(function.self, false);
    ask(function.total, is_same_cost(function.self, function.total));
  }
  p_values = corrected_p_values(p_values);
  for (const auto& [change, question] : answers) {
    change->p_value = p_values[question];
    change->significant = change->p_value < kFalseAlarmRate;
  }
  difference.comparisons = p_values.size();
}

}  // namespace

Difference compare(const Comparison& comparison) {
  const Runs runs(comparison);
  Difference difference{runs.whole(), runs.functions()};
  correct(difference);
  std::ranges::stable_sort(difference.functions, std::greater(), [](const FunctionChange& row) {
    return std::tuple(row.self.significant, row.total.significant,
                      std::abs(row.total.significant && !row.self.significant ? row.total.growth
                                                                              : row.self.growth),
                      std::abs(row.total.growth));
  });
  return difference;
}

bool is_regression(const Change& change, const Difference& difference, double share) {
  return change.significant && change.growth > share * difference.whole.before;
}

}  // namespace callsift

// One cost before and after, and the verdict on it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "profiler/analysis/comparison/significance.hpp"

namespace callsift {

inline constexpr double kUsualThreshold = 0.05;

struct Gate {
  double threshold = kUsualThreshold;  // for the verdict, which is given even without a gate
  bool is_on = false;
  bool is_strict = false;
};

/// From best to worst.
enum class Verdict : std::uint8_t {
  not_slower,  // the interval rules out growth beyond the threshold
  cannot_tell,
  slower,  // it grew significantly, and beyond the threshold
};

std::string_view word_of(Verdict verdict);

struct Change {
  double before = 0;  // in the metric's unit: the mean over that side's runs
  double after = 0;
  /// After minus before. When shares are compared, once every run is scaled to the old whole; with
  /// a speed correction, once every run is scaled by that.
  double growth = 0;
  Interval interval;      // of `growth`; it reaches 0 unless the change is significant
  double detectable = 0;  // the least growth that these runs could have found
  double limit = 0;       // the growth that was tolerated
  double p_value = 1;
  bool significant = false;
  Verdict verdict = Verdict::not_slower;
  /// For `cannot_tell`, on each side. None if no number would settle it.
  std::optional<std::size_t> more_runs;

  /// The greater is the worse, or takes more runs to settle.
  std::pair<Verdict, std::size_t> gravity() const {
    return {verdict, more_runs.value_or(SIZE_MAX)};
  }
};

/// What a contrast is held against.
struct Standard {
  Design design;
  double allowance = 0;         // the growth that the threshold comes to
  std::size_t runs = 1;         // on the side that has fewer
  std::size_t comparisons = 1;  // that the contrast's p-value is corrected for

  double limit() const { return std::max(allowance, design.negligible); }
};

Change judge(const Contrast& contrast, const Standard& standard);

/// A cost that is judged alone. `threshold` is a share of what it was.
Change judge_whole(std::span<const Measurement> before, std::span<const Measurement> after,
                   const Design& design, double threshold);

}  // namespace callsift

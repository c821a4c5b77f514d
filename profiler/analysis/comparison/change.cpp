#include "profiler/analysis/comparison/change.hpp"

#include <algorithm>
#include <array>

namespace callsift {
namespace {

std::optional<std::size_t> more_runs(const Contrast& contrast, const Standard& standard) {
  const double growth = contrast.after - contrast.before;
  const bool is_over = growth > standard.limit();
  // A rough estimate may lie next to the limit by chance, and would then ask for endless runs.
  const double least = std::min(standard.limit(), contrast.detectable) / 2;
  const std::optional<std::size_t> runs = runs_to_resolve(
      contrast, is_over ? growth : std::max(standard.limit() - growth, least),
      kFalseAlarmRate / static_cast<double>(is_over ? standard.comparisons : 1), standard.design);
  if (!runs) return std::nullopt;
  return std::max(*runs, standard.runs + 1) - standard.runs;
}

}  // namespace

std::string_view word_of(Verdict verdict) {
  constexpr std::array kWords = {"not slower", "cannot tell", "slower"};
  return kWords.at(static_cast<std::size_t>(verdict));
}

Change judge(const Contrast& contrast, const Standard& standard) {
  if (contrast.before == 0 && contrast.after == 0) return {};
  Change change{.before = contrast.before,
                .after = contrast.after,
                .growth = contrast.after - contrast.before,
                .interval = contrast.growth,
                .detectable = contrast.detectable,
                .limit = standard.limit(),
                .p_value = contrast.p_value,
                .significant = contrast.p_value < kFalseAlarmRate};
  if (!change.significant) {
    change.interval = {std::min(change.interval.low, 0.0), std::max(change.interval.high, 0.0)};
  }
  if (change.significant && change.growth > standard.limit()) {
    change.verdict = Verdict::slower;
  } else if (change.interval.high > standard.limit()) {
    change.verdict = Verdict::cannot_tell;
    change.more_runs = more_runs(contrast, standard);
  }
  return change;
}

Change judge_whole(std::span<const Measurement> before, std::span<const Measurement> after,
                   const Design& design, double threshold) {
  const Contrast found = contrast(before, after, design);
  return judge(found, {design, threshold * found.before, std::min(before.size(), after.size())});
}

}  // namespace callsift

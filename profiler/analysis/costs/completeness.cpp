#include "profiler/analysis/costs/completeness.hpp"

namespace callsift {

Completeness stack_completeness(const Profile& profile, const Metric& metric) {
  Completeness counts;
  for (const Sample& sample : profile.samples) {
    const bool walked = sample.count > 0 && sample.end != StackEnd::not_walked;
    if (!walked || !metric.adds(sample)) continue;
    counts.walked += sample.count;
    (sample.end == StackEnd::root ? counts.complete : counts.truncated[sample.end]) += sample.count;
  }
  return counts;
}

}  // namespace callsift

#include "profiler/recorder/cpu_calibration.hpp"

#include <cmath>

namespace callsift {
namespace {

constexpr std::uint64_t kPeriodsToStandAlone = 100;

double factor_of(SampledTime time) {
  return static_cast<double>(time.counted_ns) / static_cast<double>(time.sampled_ns);
}

}  // namespace

// The clocks themselves may be a tenth out. On top of that come four standard errors.
bool CpuCalibration::is_explained_by_chance(SampledTime time) const {
  const auto counted = static_cast<double>(time.counted_ns);
  const double missing = counted - static_cast<double>(time.sampled_ns);
  return missing <= counted / 10 + 4 * std::sqrt(time.variance + std::pow(period_ns_, 2));
}

void CpuCalibration::add_unsampled(ThreadId thread, std::uint64_t weight_ns, std::uint64_t end_ns) {
  journal_.add({.time_ns = end_ns,
                .weight = weight_ns,
                .thread = thread,
                .stack = journal_.label(kUnsampledLabel),
                .count = 0,
                .end = StackEnd::not_walked});
}

void CpuCalibration::settle_thread(ThreadId thread, SampledTime time, bool is_whole,
                                   std::uint64_t end_ns) {
  has_threads_ = true;
  if (!is_explained_by_chance(time)) {
    add_unsampled(thread, time.counted_ns - time.sampled_ns, end_ns);
    shown_ns_ += time.counted_ns;
  } else if (time.sampled_ns >= kPeriodsToStandAlone * period_ns_) {
    journal_.writer().scale(thread, State::running, factor_of(time));
    shown_ns_ += time.counted_ns;
  } else if (is_whole) {
    if (time.sampled_ns != 0) pooled_threads_.push_back(thread);
    pool_.sampled_ns += time.sampled_ns;
    pool_.counted_ns += time.counted_ns;
    pool_.variance += time.variance;
  } else {
    shown_ns_ += time.sampled_ns;
  }
}

void CpuCalibration::settle_run(std::uint64_t tree_cpu_ns, std::uint64_t end_ns) {
  const bool scales = pool_.sampled_ns != 0 && is_explained_by_chance(pool_);
  if (scales) {
    for (const ThreadId thread : pooled_threads_) {
      journal_.writer().scale(thread, State::running, factor_of(pool_));
    }
  }
  shown_ns_ += scales ? pool_.counted_ns : pool_.sampled_ns;
  const std::uint64_t rest = tree_cpu_ns - std::min(tree_cpu_ns, shown_ns_);
  constexpr std::uint64_t kWorthShowingNs = 4'000'000;
  if (has_threads_ && rest >= std::max(tree_cpu_ns / 50, kWorthShowingNs)) {
    add_unsampled(0, rest, end_ns);
  }
}

}  // namespace callsift

#include "profiler/recorder/sink/cpu/calibration.hpp"

#include <algorithm>

namespace callsift {
namespace {

CpuTally tally_of_no_thread(std::uint64_t tick_ns) {
  CpuTally tally(tick_ns);
  tally.threads = 0;
  return tally;
}

}  // namespace

CpuCalibration::CpuCalibration(Journal& journal, SamplingFacts facts)
    : journal_(journal),
      facts_(std::move(facts)),
      pools_{{{tally_of_no_thread(facts_.tick_ns)}, {tally_of_no_thread(facts_.tick_ns)}}} {}

void CpuCalibration::add_unsampled(ThreadId thread, double weight_ns, bool in_kernel,
                                   std::uint64_t end_ns) {
  if (weight_ns < 1) return;
  journal_.add({.time_ns = end_ns,
                .weight = static_cast<std::uint64_t>(weight_ns),
                .thread = thread,
                .stack = journal_.label(kUnsampledLabel),
                .count = 0,
                .end = StackEnd::not_walked,
                .in_kernel = in_kernel});
}

void CpuCalibration::reconcile_thread(ThreadId thread, const std::string& name,
                                      const CpuTally& tally, bool is_whole, std::uint64_t end_ns) {
  has_threads_ = true;
  const auto slowest_ns = static_cast<double>(tick_grain_ns());
  const Reconciliation alone = reconcile(tally, static_cast<double>(facts_.period_ns));
  const bool misses_much = alone.unsampled_ns > tally.counted_ns / 10 + 8 * slowest_ns;
  if (misses_much || tally.counted_ns >= CpuTally::kTicksToStandAlone * slowest_ns) {
    journal_.writer().scale_running(thread, alone.user, alone.kernel);
    add_unsampled(thread, alone.unsampled_ns, alone.is_unsampled_in_kernel, end_ns);
    if (alone.doubtful_ns > 0) doubtful_.at(tally.is_clocked() ? 1 : 0)[name] += alone.doubtful_ns;
    if (alone.spinning_ns > 0) spinning_[name] += alone.spinning_ns;
    shown_ns_ += tally.counted_ns;
  } else if (is_whole) {
    Pool& pool = pools_.at(tally.is_clocked() ? 1 : 0);
    pool.tally.add(tally);
    if (tally.sampled_ns() != 0) pool.threads.push_back(thread);
    pool.names[name] += tally.counted_ns;
  } else {
    shown_ns_ += tally.sampled_ns();
  }
}

// What it leaves unsampled belongs to no one thread, and goes with the run's rest.
void CpuCalibration::reconcile_pool(const Pool& pool) {
  if (pool.tally.counted_ns == 0) return;
  const Reconciliation found = reconcile(pool.tally, static_cast<double>(facts_.period_ns));
  for (const ThreadId thread : pool.threads) {
    journal_.writer().scale_running(thread, found.user, found.kernel);
  }
  shown_ns_ += pool.tally.counted_ns - found.unsampled_ns;
  if (found.is_unsampled_in_kernel) pooled_kernel_ns_ += found.unsampled_ns;
  if (found.spinning_ns > 0) spinning_.insert(pool.names.begin(), pool.names.end());
  if (found.doubtful_ns == 0) return;
  for (const auto& [name, counted_ns] : pool.names) {
    doubtful_.at(pool.tally.is_clocked() ? 1 : 0)[name] +=
        found.doubtful_ns * counted_ns / pool.tally.counted_ns;
  }
}

void CpuCalibration::note_doubts() {
  const auto spinner = std::ranges::max_element(spinning_, {}, &TimeByName::value_type::second);
  if (spinner != spinning_.end() && spinner->second > shown_ns_ / 20) {
    journal_.note(make_note("may_spin_in_step", spinner->first));
  }
  for (const bool is_clocked : {false, true}) {
    const TimeByName& names = doubtful_.at(is_clocked ? 1 : 0);
    double doubtful_ns = 0;
    for (const auto& [name, ns] : names) doubtful_ns += ns;
    if (names.empty() || doubtful_ns < shown_ns_ / 20) continue;
    const std::string& thread =
        std::ranges::max_element(names, {}, &TimeByName::value_type::second)->first;
    const std::optional<Note> others = note_if(names.size() > 1, "and_other_threads");
    const double percent = 100 * std::min(doubtful_ns / shown_ns_, 1.0);
    const Note advice = facts_.perf_refusal.empty()
                            ? make_note("perf_clock_withheld")
                            : make_note("perf_clock_refused", "", facts_.perf_refusal);
    journal_.note(is_clocked ? make_note("kernel_time_in_step", thread, percent, others)
                             : make_note("work_in_step", thread, percent, others, advice));
  }
}

void CpuCalibration::reconcile_run(std::uint64_t tree_cpu_ns, std::uint64_t end_ns) {
  double counted_ns = shown_ns_ + uncounted_ns_;
  for (const Pool& pool : pools_) {
    counted_ns += pool.tally.counted_ns;
    reconcile_pool(pool);
  }
  const double whole_ns = std::max(static_cast<double>(tree_cpu_ns), counted_ns);

  if (has_threads_ && whole_ns - shown_ns_ >= std::max(whole_ns / 50, least_remainder_ns_)) {
    const double kernel_ns = std::min(pooled_kernel_ns_, whole_ns - shown_ns_);
    add_unsampled(0, kernel_ns, true, end_ns);
    add_unsampled(0, whole_ns - shown_ns_ - kernel_ns, false, end_ns);
    shown_ns_ = whole_ns;
  }
  note_doubts();
}

}  // namespace callsift

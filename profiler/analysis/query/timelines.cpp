#include "profiler/analysis/query/timelines.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "model/costs.hpp"
#include "model/excess.hpp"

namespace callsift {
namespace {

constexpr auto kRunning = static_cast<std::size_t>(State::running);
constexpr auto kBlocked = static_cast<std::size_t>(State::blocked);
constexpr auto kRunnable = static_cast<std::size_t>(State::runnable);

bool is_estimate(const Sample& sample) {
  return wall_time().adds(sample.state) && sample.count > 0 && !is_whole_wait(sample);
}

double sum_of(const std::array<double, 3>& times) {
  return std::accumulate(times.begin(), times.end(), 0.0);
}

}  // namespace

std::uint64_t Timelines::Timeline::open_until(std::uint64_t time_ns) const {
  const auto later = std::ranges::upper_bound(waits, time_ns, {}, &WholeWait::begin_ns);
  if (later == waits.begin()) return time_ns;
  const WholeWait& last = *std::prev(later);
  return time_ns - last.waited_before_ns - (std::min(time_ns, last.end_ns) - last.begin_ns);
}

Timelines::Timelines(const Profile& profile, TimeRange range)
    : range_(range), timelines_(profile.threads.size()) {
  for (std::size_t index = 0; index < profile.samples.size(); ++index) {
    const Sample& sample = profile.samples[index];
    Timeline& timeline = timelines_[sample.thread];
    if (is_whole_wait(sample)) {
      timeline.waits.push_back({index, excess(sample.time_ns, sample.weight), sample.time_ns});
    } else if (sample.count == 0 && wall_time().adds(sample.state)) {
      timeline.remainders.at(static_cast<std::size_t>(sample.state)) +=
          static_cast<double>(sample.weight);
    }
  }
  for (ThreadId id = 0; id < timelines_.size(); ++id) {
    Timeline& timeline = timelines_[id];
    timeline.running_ns = profile.threads[id].running_ns;
    timeline.runnable_ns = profile.threads[id].runnable_ns;
    std::ranges::sort(timeline.waits, {}, &WholeWait::end_ns);
    std::uint64_t last_end_ns = 0, waited_ns = 0;
    for (WholeWait& wait : timeline.waits) {
      wait.begin_ns = std::max(wait.begin_ns, std::exchange(last_end_ns, wait.end_ns));
      wait.waited_before_ns = waited_ns;
      waited_ns += wait.end_ns - wait.begin_ns;
    }
  }
}

void Timelines::clip(std::vector<Sample>& samples) {
  std::vector<Sample*> estimates;
  for (Sample& sample : samples) {
    if (is_estimate(sample)) estimates.push_back(&sample);
  }
  for (const Timeline& timeline : timelines_) {
    for (const WholeWait& wait : timeline.waits) {
      Sample& sample = samples[wait.sample];
      sample.time_ns = std::min(wait.end_ns, range_.to_ns);
      sample.weight = excess(sample.time_ns, std::max(wait.begin_ns, range_.from_ns));
    }
  }
  for (Sample* sample : estimates) {
    Timeline& timeline = timelines_[sample->thread];
    const std::uint64_t end = timeline.open_until(sample->time_ns);
    const std::uint64_t kept_end = std::min(end, timeline.open_until(range_.to_ns));
    sample->weight = excess(sample->weight, end - kept_end);
    // A sample may reach back past the start of the recording; a range from 0 keeps that part.
    if (range_.from_ns > 0) {
      sample->weight =
          std::min(sample->weight, excess(kept_end, timeline.open_until(range_.from_ns)));
    }
    sample->time_ns = std::min(sample->time_ns, range_.to_ns);
    timeline.estimates.at(static_cast<std::size_t>(sample->state)) +=
        static_cast<double>(sample->weight);
  }
  // Chance may crowd more of them into the range than it has time for.
  for (Sample* sample : estimates) {
    const Timeline& timeline = timelines_[sample->thread];
    const auto room = static_cast<double>(timeline.open_until(range_.to_ns) -
                                          timeline.open_until(range_.from_ns));
    if (const double sum = sum_of(timeline.estimates); sum > room) {
      sample->weight = static_cast<std::uint64_t>(static_cast<double>(sample->weight) * room / sum);
    }
  }
}

void Timelines::fill_lives(std::vector<Thread>& threads) const {
  for (ThreadId id = 0; id < threads.size(); ++id) {
    Thread& thread = threads[id];
    const Timeline& timeline = timelines_[id];
    const auto open = static_cast<double>(
        excess(timeline.open_until(thread.end_ns), timeline.open_until(thread.start_ns)));
    ByState times = timeline.estimates;
    // The kernel counted the remainders somewhere in the thread's life, and first where the samples
    // leave a gap.
    const double gap = std::max(open - sum_of(times), 0.0);
    const double remainders = sum_of(timeline.remainders);
    for (const std::size_t state : {kRunning, kBlocked, kRunnable}) {
      if (remainders > 0)
        times.at(state) += timeline.remainders.at(state) * std::min(gap / remainders, 1.0);
    }
    // What is still open counts as blocked, unless the thread was not seen to wait in the range.
    const bool was_blocked = timeline.estimates[kBlocked] > 0 ||
                             open < static_cast<double>(excess(thread.end_ns, thread.start_ns));
    const double sum = sum_of(times);
    const double factor = sum == 0 || (was_blocked && sum < open) ? 1 : open / sum;
    const auto fitted = [&](std::size_t state, std::uint64_t in_life_ns) {
      const double most = std::max(times.at(state), static_cast<double>(in_life_ns));
      return static_cast<std::uint64_t>(std::min(times.at(state) * factor, most));
    };
    thread.running_ns = fitted(kRunning, timeline.running_ns);
    thread.runnable_ns = fitted(kRunnable, timeline.runnable_ns);
  }
}

}  // namespace callsift

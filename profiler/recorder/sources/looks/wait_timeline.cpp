#include "profiler/recorder/sources/looks/wait_timeline.hpp"

#include <algorithm>

#include "model/real.hpp"

namespace callsift {
namespace {

// The ends of a wait are blurred by the kernel's work on each side. So even one that was seen whole
// counts as an observation for each such part of it, and no better.
constexpr std::uint64_t kWholeGrainNs = 250'000;
constexpr std::uint64_t kLeastRunnableNs = 2'000'000;
constexpr std::uint64_t kDelayedForNs = 200'000'000;
constexpr double kTellingVariance = 1e5 * 1e5;
// By then the record of a call that had ended is surely in.
constexpr std::uint64_t kReportedWithinNs = 100'000'000;
// The counts of a thread that is on a CPU grow at least this often.
constexpr std::uint64_t kLongestTickNs = 10'000'000;
constexpr std::size_t kEnoughEstimates = 30;
constexpr std::uint64_t kEstimatePatienceNs = 2'000'000'000;

}  // namespace

void WaitTimeline::saw(const Schedule& schedule, RunState run_state, std::uint64_t time_ns,
                       bool is_paused) {
  if (latest_.time_ns == 0) {
    // Its first turn, and the delay before that, came before any wait.
    written_ = latest_ = {entry_.start_ns(), entry_.last_schedule()};
    written_.schedule.turns = latest_.schedule.turns =
        entry_.counts_from_birth() ? 1 : schedule.turns;
  }
  write_interval();
  const bool stays_ready = latest_.run_state == RunState::ready && schedule == latest_.schedule;
  latest_ = {time_ns, schedule, run_state, stays_ready ? latest_.ready_since_ns : time_ns,
             is_paused};
  entry_.saw_schedule(schedule, time_ns);
}

std::vector<TimedWait> WaitTimeline::take_timed_until(std::uint64_t time_ns) {
  const auto later = std::ranges::find_if(
      timed_, [&](const TimedWait& wait) { return wait.sample.time_ns > time_ns; });
  std::vector<TimedWait> taken(timed_.begin(), later);
  timed_.erase(timed_.begin(), later);
  return taken;
}

WakeDelay WaitTimeline::bounds_of(const Sample& wait, const Reading& before) {
  WakeDelay delay{.most = real(wait.weight),
                  .overrun = sink_.wakes.add_call(wait.stack, real(wait.weight))};
  if (wait.time_ns < before.time_ns || wait.time_ns - before.time_ns > wait.weight) return delay;
  if (before.run_state == RunState::blocked) delay.most = real(wait.time_ns - before.time_ns);
  if (before.run_state == RunState::ready) {
    delay.least = std::min(real(wait.time_ns - before.ready_since_ns), delay.most);
  }
  return delay;
}

// The kernel counts a delay when it ends, which is just before the call does.
void WaitTimeline::write_interval() {
  if (latest_.time_ns == written_.time_ns) return;
  const std::vector<TimedWait> waits = take_timed_until(latest_.time_ns);
  const double delayed = real(excess(latest_.schedule.runnable_ns, written_.schedule.runnable_ns));
  const double turns = real(excess(latest_.schedule.turns, written_.schedule.turns));
  const std::uint64_t began_ns =
      written_.run_state == RunState::ready ? written_.ready_since_ns : written_.time_ns;
  std::uint64_t room_ns = excess(excess(latest_.time_ns, began_ns),
                                 excess(latest_.schedule.running_ns, written_.schedule.running_ns));
  std::vector<WakeDelay> delays;
  for (const auto& [sample, written_ns, written_from_ns, region] : waits) {
    delays.push_back(bounds_of(sample, written_));
    room_ns = excess(room_ns, std::min(sample.weight, excess(sample.time_ns, began_ns)));
  }
  if (!waits.empty()) {
    divide_delays({delayed, std::max(turns - real(waits.size()), 0.0), real(room_ns)}, delays);
  }
  for (std::size_t index = 0; index < waits.size(); ++index) {
    write_timed(waits[index], delays[index]);
    sink_.wakes.add_delay(delays[index]);
    if (delays[index].variance > kTellingVariance) delayed_until_ns_ = now_ns() + kDelayedForNs;
  }
  if (turns > 0 && delayed / turns < kLongestPromptWakeNs) {
    prompt_wake_ns_ += (delayed / turns - prompt_wake_ns_) / (prompt_wake_ns_ == 0 ? 1 : 8);
  }
  written_ = latest_;
  write_runnable(kLeastRunnableNs);
}

void WaitTimeline::write_timed(const TimedWait& wait, const WakeDelay& delay) {
  Sample sample = wait.sample;
  const std::uint64_t began_ns = excess(sample.time_ns, sample.weight);
  const auto delay_ns = static_cast<std::uint64_t>(delay.estimate);
  sample.time_ns -= delay_ns;
  sample.weight = excess(sample.weight, delay_ns + wait.written_ns);
  if (wait.written_ns != 0) {
    Sample head = sample;
    head.time_ns = wait.written_from_ns;
    head.weight = std::min(sample.weight, excess(wait.written_from_ns, began_ns));
    head.region = wait.first_region;
    sample.weight -= head.weight;
    add_whole(head, 0);
  }
  // One that seems to have been all delay may not have been, and that doubt needs a sample.
  if (delay.variance > kTellingVariance)
    sample.weight = std::max(sample.weight, std::uint64_t{1000});
  add_whole(sample, delay.variance);
}

void WaitTimeline::add_whole(Sample sample, double variance) {
  if (sample.weight == 0) return;
  sample.grain = std::min(sample.weight, kWholeGrainNs) +
                 static_cast<std::uint64_t>(variance / real(sample.weight));
  entry_.add(sample);
}

// Nobody saw where it stood, but the counts say when.
void WaitTimeline::write_runnable(std::uint64_t least_ns) {
  const std::uint64_t weight = excess(entry_.runnable_ns(), entry_.placed(State::runnable));
  if (weight < least_ns) return;
  entry_.add({.time_ns = written_.time_ns,
              .weight = weight,
              .stack = sink_.journal.label(kUnplacedLabel),
              .state = State::runnable,
              .end = StackEnd::not_walked,
              .region = written_.is_paused ? kPausedRegion : kNone,
              .grain = kWholeGrainNs});
}

void WaitTimeline::add_short(Sample sample, std::uint64_t waits) {
  sample.weight -=
      std::min(static_cast<std::uint64_t>(prompt_wake_ns_ * real(waits)), sample.weight / 2);
  add_estimate(sample);
}

double WaitTimeline::unexplained_ns() const {
  return real(entry_.blocked_ns()) - real(entry_.placed(State::blocked));
}

void WaitTimeline::write_estimates(double room_ns) {
  fit_.fit(estimates_, room_ns);
  for (const Sample& sample : std::exchange(estimates_, {})) entry_.add(sample);
}

void WaitTimeline::checkpoint(std::uint64_t now_ns, std::uint64_t unwritten_ns) {
  const std::uint64_t settled_ns = excess(now_ns, kReportedWithinNs);
  if (latest_.time_ns < settled_ns) write_interval();
  if (latest_.time_ns == 0) {  // the system has no counts to read
    for (const TimedWait& wait : take_timed_until(settled_ns)) write_timed(wait, {});
  }
  if (estimates_.empty() || (estimates_.size() < kEnoughEstimates &&
                             estimates_.front().time_ns + kEstimatePatienceNs > now_ns)) {
    return;
  }
  // The entry takes for blocked time what is not written yet, and a delay that is not over.
  double pending_ns =
      latest_.run_state == RunState::ready ? real(latest_.time_ns - latest_.ready_since_ns) : 0;
  for (const TimedWait& wait : timed_)
    pending_ns += real(excess(wait.sample.weight, wait.written_ns));
  write_estimates(unexplained_ns() - pending_ns - real(unwritten_ns));
}

void WaitTimeline::end_looks(std::uint64_t now_ns, bool goes_on) {
  write_interval();
  std::uint64_t uncounted_ns = 0;
  for (const TimedWait& wait : std::exchange(timed_, {})) {
    WakeDelay delay = bounds_of(wait.sample, written_);
    sink_.wakes.guess(wait.sample.stack, delay);
    uncounted_ns += static_cast<std::uint64_t>(delay.estimate);
    write_timed(wait, delay);
  }
  if (uncounted_ns == 0 && latest_.run_state == RunState::ready &&
      latest_.time_ns - latest_.ready_since_ns > 2 * kLongestTickNs) {
    // The kernel counts a delay when it ends, and this thread may not have outlived that.
    written_.time_ns = goes_on ? std::max(now_ns, latest_.time_ns) : latest_.time_ns;
    entry_.extend_life(written_.time_ns);
    uncounted_ns = std::min(written_.time_ns - latest_.ready_since_ns, entry_.blocked_ns());
  }
  entry_.saw_runnable(entry_.last_schedule().runnable_ns + uncounted_ns);
}

void WaitTimeline::close(const std::string& program) {
  written_.time_ns = entry_.end_ns();
  write_runnable(1);
  if (entry_.end_ns() - entry_.start_ns() > BriefThreads::kLongestLifeNs) {
    return write_estimates(unexplained_ns());
  }
  const auto room_ns = static_cast<std::uint64_t>(std::max(unexplained_ns(), 0.0));
  entry_.placed_elsewhere(State::blocked, room_ns);
  sink_.brief_threads.add(program, {entry_.id(), entry_.end_ns(), room_ns}, std::move(estimates_));
}

}  // namespace callsift

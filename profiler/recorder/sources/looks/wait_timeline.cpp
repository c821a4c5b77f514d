#include "profiler/recorder/sources/looks/wait_timeline.hpp"

#include <algorithm>

#include "model/excess.hpp"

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

double real(std::uint64_t value) { return static_cast<double>(value); }

}  // namespace

void WaitTimeline::saw(const Schedule& schedule, Posture posture, std::uint64_t time_ns,
                       bool is_paused) {
  if (latest_.time_ns == 0) {
    // Its first turn, and the delay before that, came before any wait.
    booked_ = latest_ = {ledger_.start_ns(), ledger_.last_schedule()};
    booked_.schedule.turns = latest_.schedule.turns =
        ledger_.counts_from_birth() ? 1 : schedule.turns;
  }
  book_interval();
  const bool stays_ready = latest_.posture == Posture::ready && schedule == latest_.schedule;
  latest_ = {time_ns, schedule, posture, stays_ready ? latest_.ready_since_ns : time_ns, is_paused};
  ledger_.saw_schedule(schedule, time_ns);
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
                  .overrun = shared_.wakes.add_call(wait.stack, real(wait.weight))};
  if (wait.time_ns < before.time_ns || wait.time_ns - before.time_ns > wait.weight) return delay;
  if (before.posture == Posture::blocked) delay.most = real(wait.time_ns - before.time_ns);
  if (before.posture == Posture::ready) {
    delay.least = std::min(real(wait.time_ns - before.ready_since_ns), delay.most);
  }
  return delay;
}

// The kernel counts a delay when it ends, which is just before the call does.
void WaitTimeline::book_interval() {
  if (latest_.time_ns == booked_.time_ns) return;
  const std::vector<TimedWait> waits = take_timed_until(latest_.time_ns);
  const double delayed = real(excess(latest_.schedule.runnable_ns, booked_.schedule.runnable_ns));
  const double turns = real(excess(latest_.schedule.turns, booked_.schedule.turns));
  const std::uint64_t began_ns =
      booked_.posture == Posture::ready ? booked_.ready_since_ns : booked_.time_ns;
  std::uint64_t room_ns = excess(excess(latest_.time_ns, began_ns),
                                 excess(latest_.schedule.running_ns, booked_.schedule.running_ns));
  std::vector<WakeDelay> delays;
  for (const auto& [sample, booked_ns, booked_from_ns, region] : waits) {
    delays.push_back(bounds_of(sample, booked_));
    room_ns = excess(room_ns, std::min(sample.weight, excess(sample.time_ns, began_ns)));
  }
  if (!waits.empty()) {
    divide_delays({delayed, std::max(turns - real(waits.size()), 0.0), real(room_ns)}, delays);
  }
  for (std::size_t index = 0; index < waits.size(); ++index) {
    book_timed(waits[index], delays[index]);
    shared_.wakes.add_delay(delays[index]);
    if (delays[index].variance > kTellingVariance) delayed_until_ns_ = now_ns() + kDelayedForNs;
  }
  if (turns > 0 && delayed / turns < kLongestPromptWakeNs) {
    prompt_wake_ns_ += (delayed / turns - prompt_wake_ns_) / (prompt_wake_ns_ == 0 ? 1 : 8);
  }
  booked_ = latest_;
  book_runnable(kLeastRunnableNs);
}

void WaitTimeline::book_timed(const TimedWait& wait, const WakeDelay& delay) {
  Sample sample = wait.sample;
  const std::uint64_t began_ns = excess(sample.time_ns, sample.weight);
  const auto delay_ns = static_cast<std::uint64_t>(delay.estimate);
  sample.time_ns -= delay_ns;
  sample.weight = excess(sample.weight, delay_ns + wait.booked_ns);
  if (wait.booked_ns != 0) {
    Sample head = sample;
    head.time_ns = wait.booked_from_ns;
    head.weight = std::min(sample.weight, excess(wait.booked_from_ns, began_ns));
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
  ledger_.add(sample);
}

// Nobody saw where it stood, but the counts say when.
void WaitTimeline::book_runnable(std::uint64_t least_ns) {
  const std::uint64_t weight = excess(ledger_.runnable_ns(), ledger_.placed(State::runnable));
  if (weight < least_ns) return;
  ledger_.add({.time_ns = booked_.time_ns,
               .weight = weight,
               .stack = journal_.label(kUnplacedLabel),
               .state = State::runnable,
               .end = StackEnd::not_walked,
               .region = booked_.is_paused ? kPausedRegion : kNone,
               .grain = kWholeGrainNs});
}

void WaitTimeline::add_short(Sample sample, std::uint64_t waits) {
  sample.weight -=
      std::min(static_cast<std::uint64_t>(prompt_wake_ns_ * real(waits)), sample.weight / 2);
  add_estimate(sample);
}

double WaitTimeline::unexplained_ns() const {
  return real(ledger_.blocked_ns()) - real(ledger_.placed(State::blocked));
}

void WaitTimeline::book_estimates(double room_ns) {
  fit_.fit(estimates_, room_ns);
  for (const Sample& sample : std::exchange(estimates_, {})) ledger_.add(sample);
}

void WaitTimeline::checkpoint(std::uint64_t now_ns, std::uint64_t unbooked_ns) {
  const std::uint64_t settled_ns = excess(now_ns, kReportedWithinNs);
  if (latest_.time_ns < settled_ns) book_interval();
  if (latest_.time_ns == 0) {  // the system has no counts to read
    for (const TimedWait& wait : take_timed_until(settled_ns)) book_timed(wait, {});
  }
  if (estimates_.empty() || (estimates_.size() < kEnoughEstimates &&
                             estimates_.front().time_ns + kEstimatePatienceNs > now_ns)) {
    return;
  }
  // The ledger takes for blocked time what is not booked yet, and a delay that is not over.
  double pending_ns =
      latest_.posture == Posture::ready ? real(latest_.time_ns - latest_.ready_since_ns) : 0;
  for (const TimedWait& wait : timed_)
    pending_ns += real(excess(wait.sample.weight, wait.booked_ns));
  book_estimates(unexplained_ns() - pending_ns - real(unbooked_ns));
}

void WaitTimeline::end_looks(std::uint64_t now_ns, bool goes_on) {
  book_interval();
  std::uint64_t uncounted_ns = 0;
  for (const TimedWait& wait : std::exchange(timed_, {})) {
    WakeDelay delay = bounds_of(wait.sample, booked_);
    shared_.wakes.guess(wait.sample.stack, delay);
    uncounted_ns += static_cast<std::uint64_t>(delay.estimate);
    book_timed(wait, delay);
  }
  if (uncounted_ns == 0 && latest_.posture == Posture::ready &&
      latest_.time_ns - latest_.ready_since_ns > 2 * kLongestTickNs) {
    // The kernel counts a delay when it ends, and this thread may not have outlived that.
    booked_.time_ns = goes_on ? std::max(now_ns, latest_.time_ns) : latest_.time_ns;
    ledger_.extend_life(booked_.time_ns);
    uncounted_ns = std::min(booked_.time_ns - latest_.ready_since_ns, ledger_.blocked_ns());
  }
  ledger_.saw_runnable(ledger_.last_schedule().runnable_ns + uncounted_ns);
}

void WaitTimeline::close(const std::string& program) {
  booked_.time_ns = ledger_.end_ns();
  book_runnable(1);
  if (ledger_.end_ns() - ledger_.start_ns() > BriefThreads::kLongestLifeNs) {
    return book_estimates(unexplained_ns());
  }
  const auto room_ns = static_cast<std::uint64_t>(std::max(unexplained_ns(), 0.0));
  ledger_.placed_elsewhere(State::blocked, room_ns);
  shared_.brief_threads.add(program, {ledger_.id(), ledger_.end_ns(), room_ns},
                            std::move(estimates_));
}

}  // namespace callsift

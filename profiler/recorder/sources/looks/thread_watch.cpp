#include "profiler/recorder/sources/looks/thread_watch.hpp"

namespace callsift {
namespace {

// A thread that has long been idle is looked at less often, which misses at most this part of it.
constexpr std::uint64_t kIdleDivisor = 50;
constexpr std::uint64_t kLongestGapNs = 200'000'000;
constexpr std::uint64_t kCountingPeriodNs = 50'000'000;
// A recording that is cut during such a wait is still to say whom it was for.
constexpr std::uint64_t kLongWaitNs = 50'000'000;
constexpr std::uint64_t kReportPatienceNs = 2'000'000'000;

}  // namespace

ThreadWatch::ThreadWatch(Sink& sink, ThreadEntry& entry, Task task, pid_t own_tid,
                         InsideView inside)
    : journal_(sink.journal),
      links_(sink.links),
      entry_(entry),
      timeline_(sink, entry),
      task_(task),
      own_tid_(own_tid),
      own_numbers_(links_.add_thread(entry.id(), task, own_tid)),
      inside_(std::move(inside)),
      schedstat_(task, "schedstat", Worth::saves_time),
      system_call_(task, "syscall", Worth::saves_time),
      looked_ns_(entry.start_ns()),
      counted_ns_(entry.start_ns()) {}

std::optional<Schedule> ThreadWatch::read_counts() const {
  return schedstat_.with_descriptor(read_schedule);
}

// A thread that was just going to sleep has new counts, but no new turn.
Sighting ThreadWatch::sight(WaitReader& reader, Schedule& schedule) const {
  const auto has_run = [&] {
    const std::optional<Schedule> later = read_counts();
    if (!later || later->turns != schedule.turns) return true;
    schedule = *later;
    return false;
  };
  return inside_.with_callers(
      reader, [&] { return reader.look(task_, system_call_, inside_.call, has_run); });
}

std::optional<Wait> ThreadWatch::glance(WaitReader& reader) {
  std::optional<Schedule> schedule = read_counts();
  if (wait_ && schedule == schedule_) return wait_;
  return schedule ? sight(reader, *schedule).wait : std::nullopt;
}

bool ThreadWatch::look(WaitReader& reader, Round round) {
  if (round.time_ns <= looked_ns_) return false;
  const std::uint64_t patience_ns = excess(round.time_ns, idle_since_ns_) / kIdleDivisor;
  if (wait_ && round.time_ns - looked_ns_ < std::min(patience_ns, kLongestGapNs)) {
    was_passed_over_ = true;
    return false;
  }
  const std::optional<Schedule> schedule = read_counts();
  if (!schedule) return false;
  const std::uint64_t now_ns = monotonic_ns();
  // A young thread's look stands for a whole gap too: for those of its kind that no look met.
  gap_ns_ = std::exchange(was_passed_over_, false) ? now_ns - looked_ns_ : round.gap_ns;
  const bool has_run = std::exchange(schedule_, *schedule) != *schedule;
  // Being woken changes no count until it gets a CPU.
  if (wait_ && !has_run) run_state_ = run_state_of(system_call_);
  if (wait_ && !has_run && run_state_ != RunState::ready) {
    gather(now_ns);
  } else {
    leave_wait(gap_ns_ / 2);
  }
  looked_ns_ = now_ns;
  if (has_run || look_again_) {
    look_again_ = timed_call().is_short;
    if (look_again_) {
      run_state_ = timeline_.is_delayed() ? run_state_of(system_call_) : RunState::unknown;
    } else {
      const Sighting sighting = sight(reader, schedule_);
      run_state_ = sighting.run_state;
      look_again_ = sighting.wait && sighting.wait->is_short;
      if (sighting.wait && !look_again_) enter_wait(*sighting.wait, round);
    }
  }
  timeline_.saw(schedule_, run_state_, now_ns, inside_.region() == kPausedRegion);
  // The counts of switches are dear to read, and are lost with a thread that is killed.
  if (schedule->turns != counted_turns_ && now_ns - counted_ns_ >= kCountingPeriodNs) {
    if (const auto counters = read_counters(task_)) entry_.saw_counters(*counters);
    counted_turns_ = schedule->turns;
    counted_ns_ = now_ns;
  }
  return (has_run && wait_ && wait_->call_id == 0) || timeline_.is_delayed();
}

void ThreadWatch::enter_wait(const Wait& wait, Round round) {
  wait_ = wait;
  idle_since_ns_ = looked_ns_;
  const RegionPathId region = inside_.region();
  const SeenWait fresh{.first_seen_ns = looked_ns_,
                       .head_ns = gap_ns_ / 2,
                       .trust = round.trust,
                       .first_region = region,
                       .region = region};
  const auto [entry, is_new] = seen_waits_.try_emplace(wait.call_id, fresh);
  SeenWait& seen = entry->second;
  if (!is_new) seen.gathered_ns += seen.tail_ns + fresh.head_ns;  // it slept again in one call
  seen.wait = wait;
  seen.seen_ns = looked_ns_;
  seen.tail_ns = 0;
}

void ThreadWatch::gather(std::uint64_t now_ns) {
  if (!wait_) return;
  SeenWait& seen = seen_waits_[wait_->call_id];
  // Another thread may pause or resume sampling in the middle of this one's wait.
  if (const RegionPathId region = inside_.region(); region != seen.region) {
    write(seen);
    seen.region = region;
  }
  seen.gathered_ns += now_ns - std::exchange(seen.seen_ns, now_ns);
}

// A wrapper will report its own wait, and more exactly than we could.
void ThreadWatch::leave_wait(std::uint64_t tail_ns) {
  write_blame();
  if (wait_) seen_waits_[wait_->call_id].tail_ns = tail_ns;
  wait_.reset();
  if (auto untimed = seen_waits_.extract(0)) write_unreported(untimed.mapped());
}

Sample ThreadWatch::sample_of(const SeenWait& seen, State state, std::uint64_t weight) {
  return {.time_ns = seen.seen_ns,
          .weight = weight,
          .stack = seen.wait.place.stack,
          .object = seen.wait.object,
          .state = state,
          .end = seen.wait.place.end,
          .cause = seen.wait.cause,
          .region = seen.region};
}

void ThreadWatch::write(SeenWait& seen) {
  timeline_.add_seen(sample_of(seen, State::blocked, seen.gathered_ns));
  seen.written_ns += std::exchange(seen.gathered_ns, 0);
}

void ThreadWatch::awaits(ThreadId other, LinkKind kind) {
  if (!wait_) return;
  // As the agent decides it, but by the thread's whole life.
  constexpr std::uint64_t kPartOfTime = 5;
  const bool is_in_convoy = entry_.blocked_ns() * kPartOfTime >= looked_ns_ - entry_.start_ns();
  SeenWait& seen = seen_waits_[wait_->call_id];
  seen.awaited = other;
  seen.link = kind == LinkKind::lock && !is_in_convoy ? LinkKind::detour : kind;
}

void ThreadWatch::write_link(const SeenWait& seen, std::uint64_t end_ns) {
  if (seen.awaited == kNone) return;
  links_.add({.time_ns = end_ns,
              .began_ns = excess(seen.first_seen_ns, seen.head_ns),
              .from_ns = end_ns,
              .thread = thread(),
              .from = seen.awaited,
              .kind = seen.link});
}

void ThreadWatch::write_unreported(SeenWait& seen) {
  write(seen);
  write_link(seen, seen.seen_ns + seen.tail_ns);
  entry_.add(sample_of(seen, State::voluntary_switches, 1));
  // Both ends are one observation. What was seen whole between them is stepped over when it is
  // laid out in time.
  Sample ends = sample_of(seen, State::blocked, seen.head_ns + seen.tail_ns);
  ends.time_ns += seen.tail_ns;
  if (seen.seen_ns == seen.first_seen_ns) {
    ends.weight = static_cast<std::uint64_t>(static_cast<double>(ends.weight) * seen.trust);
  }
  timeline_.add_estimate(ends);
}

void ThreadWatch::write_blame() {
  if (blame_.weight != 0) journal_.add(blame_);
  blame_.weight = 0;
}

void ThreadWatch::blame(ThreadId holder, PlacedStack place, WaitObjectId object, State state) {
  awaits(holder, wait_ && wait_->in_openmp ? LinkKind::event : LinkKind::lock);
  if (inside_.region() == kPausedRegion) return;
  if (blame_.thread != holder || blame_.stack != place.stack || blame_.object != object ||
      blame_.state != state) {
    write_blame();
  }
  blame_ = {.time_ns = looked_ns_,
            .weight = blame_.weight + gap_ns_,
            .thread = holder,
            .stack = place.stack,
            .object = object,
            .state = state,
            .end = place.end};
}

void ThreadWatch::blame_running(ThreadId holder, PlacedStack place, WaitObjectId object,
                                State state) {
  blame(holder, place, object, state);
  if (blame_.weight != 0) blame_.weight += std::exchange(deferred_blame_ns_, 0);
}

void ThreadWatch::take_long_wait(std::uint64_t call_id, const Sample& sample) {
  TimedWait timed{sample};
  if (wait_ && wait_->call_id == call_id) leave_wait(0);
  if (const auto found = seen_waits_.extract(call_id)) {
    const SeenWait& seen = found.mapped();
    timed = {sample, seen.written_ns, seen.first_seen_ns, seen.first_region};
    if (sample.cause == Cause::unknown) write_link(seen, sample.time_ns);
  }
  if (sample.weight != 0) timeline_.add_timed(timed);
}

void ThreadWatch::checkpoint(std::uint64_t now_ns) {
  write_blame();
  for (auto next = seen_waits_.begin(); next != seen_waits_.end();) {
    auto& [call_id, seen] = *next;
    const bool goes_on = wait_ && wait_->call_id == call_id;
    if (goes_on) write(seen);
    if (goes_on && seen.seen_ns - seen.first_seen_ns > kLongWaitNs) write_link(seen, seen.seen_ns);
    // A call that was cancelled, or whose record found the ring full, is never reported.
    const bool is_lost =
        !goes_on && timed_call().id != call_id && seen.seen_ns + kReportPatienceNs < now_ns;
    if (is_lost) write_unreported(seen);
    next = is_lost ? seen_waits_.erase(next) : std::next(next);
  }
  std::uint64_t unwritten_ns = 0;
  for (const auto& [call_id, seen] : seen_waits_) {
    unwritten_ns += seen.head_ns + seen.gathered_ns + seen.tail_ns;
  }
  timeline_.checkpoint(now_ns, unwritten_ns);
}

void ThreadWatch::end_looks(std::uint64_t now_ns, bool goes_on) {
  const std::uint64_t since_look_ns = excess(now_ns, looked_ns_);
  if (goes_on && wait_ && since_look_ns != 0) {
    gather(now_ns);
    entry_.extend_life(now_ns);
    looked_ns_ = now_ns;
    gap_ns_ = since_look_ns;
    if (blame_.weight != 0)
      blame(blame_.thread, {blame_.stack, blame_.end}, blame_.object, blame_.state);
  }
  const std::uint64_t tail_ns = was_passed_over_ ? since_look_ns : gap_ns_ / 2;
  leave_wait(goes_on ? 0 : tail_ns);
  for (auto& [call_id, seen] : seen_waits_) write_unreported(seen);
  timeline_.end_looks(now_ns, goes_on);
}

}  // namespace callsift

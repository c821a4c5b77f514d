#include "profiler/recorder/sources/looks/thread_watch.hpp"

#include "model/excess.hpp"

namespace callsift {
namespace {

// A thread that has long been idle is looked at less often, which misses at most this part of it.
constexpr std::uint64_t kIdleDivisor = 50;
constexpr std::uint64_t kLongestGapNs = 200'000'000;
constexpr std::uint64_t kCountingPeriodNs = 50'000'000;
constexpr std::uint64_t kReportPatienceNs = 2'000'000'000;

}  // namespace

ThreadWatch::ThreadWatch(Journal& journal, ThreadLedger& ledger, Task task,
                         const protocol::Slot& slot, ProcessRegions& regions, WaitRecords& shared)
    : journal_(journal),
      ledger_(ledger),
      timeline_(journal, ledger, shared),
      task_(task),
      slot_(slot),
      regions_(regions),
      schedstat_(task, "schedstat", Worth::saves_time),
      system_call_(task, "syscall", Worth::saves_time),
      looked_ns_(ledger.start_ns()),
      counted_ns_(ledger.start_ns()) {}

std::optional<Schedule> ThreadWatch::read_counts() const {
  return schedstat_.with_descriptor(read_schedule);
}

// A thread that was just going to sleep has new counts, but no new turn.
Sighting ThreadWatch::sight(WaitReader& reader, Schedule& schedule) const {
  return reader.look(task_, system_call_, slot_, [&] {
    const std::optional<Schedule> later = read_counts();
    if (!later || later->turns != schedule.turns) return true;
    schedule = *later;
    return false;
  });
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
  if (wait_ && !has_run) posture_ = posture_of(system_call_);
  if (wait_ && !has_run && posture_ != Posture::ready) {
    gather(now_ns);
  } else {
    leave_wait(gap_ns_ / 2);
  }
  looked_ns_ = now_ns;
  if (has_run || look_again_) {
    look_again_ = is_in_short_call(slot_);
    if (look_again_) {
      posture_ = timeline_.is_delayed() ? posture_of(system_call_) : Posture::unknown;
    } else {
      const Sighting sighting = sight(reader, schedule_);
      posture_ = sighting.posture;
      look_again_ = sighting.wait && sighting.wait->is_short;
      if (sighting.wait && !look_again_) enter_wait(*sighting.wait, round);
    }
  }
  timeline_.saw(schedule_, posture_, now_ns, regions_.current_path(slot_) == kPausedRegion);
  // The counts of switches are dear to read, and are lost with a thread that is killed.
  if (schedule->turns != counted_turns_ && now_ns - counted_ns_ >= kCountingPeriodNs) {
    if (const std::optional<Books> books = read_books(task_)) ledger_.saw_books(*books);
    counted_turns_ = schedule->turns;
    counted_ns_ = now_ns;
  }
  return (has_run && wait_ && wait_->call_id == 0) || timeline_.is_delayed();
}

void ThreadWatch::enter_wait(const Wait& wait, Round round) {
  wait_ = wait;
  idle_since_ns_ = looked_ns_;
  const RegionPathId region = regions_.current_path(slot_);
  const Account fresh{.first_seen_ns = looked_ns_,
                      .head_ns = gap_ns_ / 2,
                      .trust = round.trust,
                      .first_region = region,
                      .region = region};
  const auto [entry, is_new] = accounts_.try_emplace(wait.call_id, fresh);
  Account& account = entry->second;
  if (!is_new)
    account.gathered_ns += account.tail_ns + fresh.head_ns;  // it slept again in one call
  account.wait = wait;
  account.seen_ns = looked_ns_;
  account.tail_ns = 0;
}

void ThreadWatch::gather(std::uint64_t now_ns) {
  if (!wait_) return;
  Account& account = accounts_[wait_->call_id];
  // Another thread may pause or resume sampling in the middle of this one's wait.
  if (const RegionPathId region = regions_.current_path(slot_); region != account.region) {
    book(account);
    account.region = region;
  }
  account.gathered_ns += now_ns - std::exchange(account.seen_ns, now_ns);
}

// A wrapper will report its own wait, and more exactly than we could.
void ThreadWatch::leave_wait(std::uint64_t tail_ns) {
  book_blame();
  if (wait_) accounts_[wait_->call_id].tail_ns = tail_ns;
  wait_.reset();
  if (auto untimed = accounts_.extract(0)) book_unreported(untimed.mapped());
}

Sample ThreadWatch::sample_of(const Account& account, State state, std::uint64_t weight) {
  return {.time_ns = account.seen_ns,
          .weight = weight,
          .stack = account.wait.place.stack,
          .object = account.wait.object,
          .state = state,
          .end = account.wait.place.end,
          .region = account.region};
}

void ThreadWatch::book(Account& account) {
  timeline_.add_seen(sample_of(account, State::blocked, account.gathered_ns));
  account.booked_ns += std::exchange(account.gathered_ns, 0);
}

void ThreadWatch::book_unreported(Account& account) {
  book(account);
  ledger_.add(sample_of(account, State::voluntary_switches, 1));
  // Both ends are one observation. What was seen whole between them is stepped over when it is
  // laid out in time.
  Sample ends = sample_of(account, State::blocked, account.head_ns + account.tail_ns);
  ends.time_ns += account.tail_ns;
  if (account.seen_ns == account.first_seen_ns) {
    ends.weight = static_cast<std::uint64_t>(static_cast<double>(ends.weight) * account.trust);
  }
  timeline_.add_estimate(ends);
}

void ThreadWatch::book_blame() {
  if (blame_.weight != 0) journal_.add(blame_);
  blame_.weight = 0;
}

void ThreadWatch::blame(ThreadId holder, PlacedStack place, WaitObjectId object) {
  if (regions_.current_path(slot_) == kPausedRegion) return;
  if (blame_.thread != holder || blame_.stack != place.stack || blame_.object != object)
    book_blame();
  blame_ = {.time_ns = looked_ns_,
            .weight = blame_.weight + gap_ns_,
            .thread = holder,
            .stack = place.stack,
            .object = object,
            .state = State::holding,
            .end = place.end};
}

void ThreadWatch::blame_running(ThreadId holder, PlacedStack place, WaitObjectId object) {
  blame(holder, place, object);
  if (blame_.weight != 0) blame_.weight += std::exchange(deferred_blame_ns_, 0);
}

void ThreadWatch::take_wait(const protocol::CallSample& record, const Sample& sample) {
  ledger_.saw_wait(sample.weight);
  if (record.kind == protocol::WaitKind::futex && sample.weight != 0) last_futex_wait_ = sample;
  if (record.is_long == 0 || record.call_id == 0) {
    return timeline_.add_short(sample, record.voluntary_switches);
  }
  TimedWait timed{sample};
  if (wait_ && wait_->call_id == record.call_id) leave_wait(0);
  if (const auto account = accounts_.extract(record.call_id)) {
    const Account& seen = account.mapped();
    timed = {sample, seen.booked_ns, seen.first_seen_ns, seen.first_region};
  }
  if (sample.weight == 0) return;
  timeline_.add_timed(timed);
}

void ThreadWatch::take(const protocol::CallSample& record, Sample sample, AddressSpace& space) {
  const auto with = [&](State state, std::uint64_t weight, protocol::WaitKind kind = {},
                        std::uint64_t address = 0) {
    sample.state = state;
    sample.weight = weight;
    sample.object = weight != 0 ? space.wait_object(kind, address) : kNone;
    return sample;
  };
  // The call may have begun before the recording did.
  const std::uint64_t since_ns = record.is_long != 0 ? ledger_.start_ns() : 0;
  const std::uint64_t waited_ns = std::min(record.waited_ns, excess(record.time_ns, since_ns));
  take_wait(record, with(State::blocked, waited_ns, record.kind, record.object));
  ledger_.add(
      with(State::voluntary_switches, record.voluntary_switches, record.kind, record.object));
  ledger_.add(with(State::runnable, record.preempted_ns));
  ledger_.add(with(State::involuntary_switches, record.involuntary_switches));

  // If this thread was in the same queue, it did not hold the lock for all that time.
  const std::uint64_t asleep_ns =
      record.released_kind != protocol::WaitKind::futex
          ? 0
          : std::min({last_futex_wait_.weight, record.released_ns,
                      excess(last_futex_wait_.time_ns + record.released_ns, record.time_ns)});
  for (const std::uint64_t part_ns : {record.released_ns - asleep_ns, asleep_ns}) {
    ledger_.add(with(State::waking, part_ns, record.released_kind, record.released_object));
    sample.in_kernel = true;
  }
}

void ThreadWatch::checkpoint(std::uint64_t now_ns) {
  book_blame();
  for (auto next = accounts_.begin(); next != accounts_.end();) {
    auto& [call_id, account] = *next;
    const bool goes_on = wait_ && wait_->call_id == call_id;
    if (goes_on) book(account);
    // A call that was cancelled, or whose record found the ring full, is never reported.
    const bool is_lost =
        !goes_on && slot_.call_id != call_id && account.seen_ns + kReportPatienceNs < now_ns;
    if (is_lost) book_unreported(account);
    next = is_lost ? accounts_.erase(next) : std::next(next);
  }
  std::uint64_t unbooked_ns = 0;
  for (const auto& [call_id, account] : accounts_) {
    unbooked_ns += account.head_ns + account.gathered_ns + account.tail_ns;
  }
  timeline_.checkpoint(now_ns, unbooked_ns);
}

void ThreadWatch::end_looks(std::uint64_t now_ns, bool goes_on) {
  const std::uint64_t since_look_ns = excess(now_ns, looked_ns_);
  if (goes_on && wait_ && since_look_ns != 0) {
    gather(now_ns);
    ledger_.extend_life(now_ns);
    looked_ns_ = now_ns;
    gap_ns_ = since_look_ns;
    if (blame_.weight != 0) blame(blame_.thread, {blame_.stack, blame_.end}, blame_.object);
  }
  const std::uint64_t tail_ns = was_passed_over_ ? since_look_ns : gap_ns_ / 2;
  leave_wait(goes_on ? 0 : tail_ns);
  for (auto& [call_id, account] : accounts_) book_unreported(account);
  timeline_.end_looks(now_ns, goes_on);
}

}  // namespace callsift

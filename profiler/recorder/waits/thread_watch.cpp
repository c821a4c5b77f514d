#include "profiler/recorder/waits/thread_watch.hpp"

namespace callsift {
namespace {

// A thread that has long been idle is looked at less often, which misses at most this part of it.
constexpr std::uint64_t kIdleDivisor = 50;
constexpr std::uint64_t kLongestGapNs = 200'000'000;
constexpr std::uint64_t kCountingPeriodNs = 50'000'000;
constexpr std::uint64_t kReportPatienceNs = 2'000'000'000;

}  // namespace

ThreadWatch::ThreadWatch(Journal& journal, ThreadLedger& ledger, Task task,
                         const protocol::Slot& slot, ProcessRegions& regions)
    : journal_(journal),
      ledger_(ledger),
      task_(task),
      slot_(slot),
      regions_(regions),
      schedstat_(open_task_file(task, "schedstat")),
      system_call_(open_task_file(task, "syscall")),
      looked_ns_(ledger.start_ns()),
      counted_ns_(ledger.start_ns()) {}

bool ThreadWatch::look(WaitReader& reader, std::uint64_t now_ns) {
  if (now_ns <= looked_ns_) return false;
  if (wait_ &&
      now_ns - looked_ns_ < std::min((now_ns - idle_since_ns_) / kIdleDivisor, kLongestGapNs)) {
    return false;
  }
  const std::optional<Schedule> schedule = read_schedule(schedstat_);
  if (!schedule) return false;
  ledger_.saw_schedule(*schedule, now_ns);
  const bool has_run = std::exchange(schedule_, *schedule) != *schedule;
  if (has_run || look_again_) {
    leave_wait();
    const Sighting sighting = reader.look(task_, system_call_, slot_, [&] {
      const std::optional<Schedule> later = read_schedule(schedstat_);
      return !later || later->turns != schedule->turns;
    });
    look_again_ = sighting.kind == Sighting::Kind::in_short_call;
    if (sighting.kind == Sighting::Kind::waiting) {
      wait_ = sighting.wait;
      accounts_[wait_->call_id].wait = *wait_;
      idle_since_ns_ = now_ns;
    }
  }
  gather(now_ns);
  // The counts of switches are dear to read, and are lost with a thread that is killed.
  if (schedule->turns != counted_turns_ && now_ns - counted_ns_ >= kCountingPeriodNs) {
    if (const std::optional<Books> books = read_books(task_)) ledger_.saw_books(*books);
    counted_turns_ = schedule->turns;
    counted_ns_ = now_ns;
  }
  return has_run && wait_ && wait_->call_id == 0;
}

void ThreadWatch::gather(std::uint64_t now_ns) {
  stands_for_ns_ = now_ns - std::exchange(looked_ns_, now_ns);
  if (!wait_) return;
  Account& account = accounts_[wait_->call_id];
  // Another thread may pause or resume sampling in the middle of this one's wait.
  if (const RegionPathId region = regions_.current_path(slot_); region != account.region) {
    book(account);
    account.region = region;
  }
  account.gathered_ns += stands_for_ns_;
  account.seen_ns = now_ns;
}

void ThreadWatch::book(Account& account) {
  const Wait& wait = account.wait;
  ledger_.add({.time_ns = account.seen_ns,
               .weight = account.gathered_ns,
               .stack = wait.place.stack,
               .object = wait.object,
               .state = State::blocked,
               .end = wait.place.end,
               .region = account.region});
  account.booked_ns += std::exchange(account.gathered_ns, 0);
}

void ThreadWatch::book_switch(const Account& account) {
  ledger_.add({.time_ns = account.seen_ns,
               .weight = 1,
               .stack = account.wait.place.stack,
               .object = account.wait.object,
               .state = State::voluntary_switches,
               .end = account.wait.place.end,
               .region = account.region});
}

void ThreadWatch::book_blame() {
  if (blame_.weight != 0) journal_.add(blame_);
  blame_.weight = 0;
}

void ThreadWatch::blame(ThreadId holder, PlacedStack place) {
  if (!wait_ || regions_.current_path(slot_) == kPausedRegion) return;
  if (blame_.thread != holder || blame_.stack != place.stack) book_blame();
  blame_ = {.time_ns = looked_ns_,
            .weight = blame_.weight + stands_for_ns_,
            .thread = holder,
            .stack = place.stack,
            .object = wait_->object,
            .state = State::holding,
            .end = place.end};
}

// A wrapper will report its own wait, and more exactly than we could.
void ThreadWatch::leave_wait() {
  book_blame();
  wait_.reset();
  if (auto untimed = accounts_.extract(0)) {
    book(untimed.mapped());
    book_switch(untimed.mapped());
  }
}

std::uint64_t ThreadWatch::hand_over(std::uint64_t call_id) {
  if (call_id == 0) return 0;
  if (wait_ && wait_->call_id == call_id) leave_wait();
  const auto account = accounts_.extract(call_id);
  return account ? account.mapped().booked_ns : 0;
}

void ThreadWatch::checkpoint(std::uint64_t now_ns) {
  book_blame();
  for (auto& [call_id, account] : accounts_) book(account);
  // A call that was cancelled, or whose record found the ring full, is never reported.
  std::erase_if(accounts_, [&](const auto& entry) {
    return entry.second.seen_ns + kReportPatienceNs < now_ns && slot_.call_id != entry.first &&
           !(wait_ && wait_->call_id == entry.first);
  });
}

void ThreadWatch::close(std::uint64_t now_ns, bool goes_on) {
  if (goes_on && wait_ && now_ns > looked_ns_) {
    gather(now_ns);
    ledger_.extend_life(now_ns);
    if (blame_.weight != 0) blame(blame_.thread, {blame_.stack, blame_.end});
  }
  leave_wait();
  for (auto& [call_id, account] : accounts_) {
    book(account);
    book_switch(account);
  }
}

}  // namespace callsift

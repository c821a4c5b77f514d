// Looks at one thread from outside, again and again, and follows the waits that it is found in.
#pragma once

#include <map>

#include "profiler/recorder/sources/looks/wait_timeline.hpp"
#include "profiler/recorder/sources/pacing.hpp"

namespace callsift {

/// What a source inside the process can tell of a thread just now. From outside, that is nothing.
struct InsideView {
  std::function<TimedCall()> call = [] { return TimedCall{}; };
  std::function<RegionPathId()> region = [] { return kNone; };
  /// Makes a look, and adds the callers that an OpenMP worker has in another thread.
  std::function<Sighting(WaitReader&, const std::function<Sighting()>&)> with_callers =
      [](WaitReader&, const auto& look) { return look(); };
};

class ThreadWatch {
 public:
  /// `own_tid` is its number in its own PID namespace, as its locks hold it.
  ThreadWatch(Sink& sink, ThreadEntry& entry, Task task, pid_t own_tid, InsideView inside = {});

  ThreadId thread() const { return entry_.id(); }
  Task task() const { return task_; }
  pid_t own_tid() const { return own_tid_; }
  /// On a CPU, since it was born, as of the last look.
  std::uint64_t turns() const { return schedule_.turns; }
  TimedCall timed_call() const { return inside_.call(); }

  /// Where its CPU time was last sampled, in case it holds a lock.
  void saw_running(PlacedStack place, std::uint64_t time_ns) { last_running_ = {place, time_ns}; }
  std::pair<PlacedStack, std::uint64_t> last_running() const { return last_running_; }

  /// True if it found something that only frequent looks can place: a new wait that no wrapper is
  /// timing, or delays after waits.
  bool look(WaitReader& reader, Round round);
  /// Where it is blocked just now, even in a short call. Writes nothing.
  std::optional<Wait> glance(WaitReader& reader);
  /// Likewise, but sees that a thread has been woken even before it gets a CPU.
  std::optional<Wait> look_afresh(WaitReader& reader) {
    return run_state_of(system_call_) == RunState::blocked ? glance(reader) : std::nullopt;
  }

  /// Null unless the last look found it waiting.
  const Wait* wait() const { return wait_ ? &*wait_ : nullptr; }
  bool was_looked_at(Round round) const { return looked_ns_ >= round.time_ns; }
  /// When the looks first found it in that wait.
  std::uint64_t idle_since_ns() const { return idle_since_ns_; }
  /// Says who kept it waiting for `object`, for the time that the last look stands for.
  void blame(ThreadId holder, PlacedStack place, WaitObjectId object, State state = State::holding);
  /// A holder was running, nobody knows where. The next that is caught running is blamed for it.
  void defer_blame() { deferred_blame_ns_ += gap_ns_; }
  void blame_running(ThreadId holder, PlacedStack place, WaitObjectId object, State state);

  /// The wait that the last look found is for that thread, in case no wrapper says so.
  void awaits(ThreadId other, LinkKind kind);
  /// A link that a wrapper has reported, to the thread with that own number.
  void add_link(const Link& link, std::uint32_t from) { links_.add(link, own_numbers_ + from); }

  /// A wrapper has timed a long call. Of short ones, the timeline takes samples.
  void take_long_wait(std::uint64_t call_id, const Sample& sample);

  /// Writes what has gathered, so that it is not lost if we are killed.
  void checkpoint(std::uint64_t now_ns);
  /// `goes_on`: the thread may still be in its wait, rather than known to have left it.
  void end_looks(std::uint64_t now_ns, bool goes_on);
  WaitTimeline& timeline() { return timeline_; }

 private:
  struct SeenWait {
    Wait wait;
    std::uint64_t first_seen_ns = 0;
    std::uint64_t seen_ns = 0;
    std::uint64_t gathered_ns = 0;  // between looks, and not yet written
    std::uint64_t written_ns = 0;
    // It began and ended between two looks, on average half way.
    std::uint64_t head_ns = 0;
    std::uint64_t tail_ns = 0;
    double trust = 1;  // in the look that found it
    RegionPathId first_region = kNone;
    RegionPathId region = kNone;
    ThreadId awaited = kNone;
    LinkKind link = LinkKind::event;
  };

  static Sample sample_of(const SeenWait& seen, State state, std::uint64_t weight);
  std::optional<Schedule> read_counts() const;
  Sighting sight(WaitReader& reader, Schedule& schedule) const;
  void enter_wait(const Wait& wait, Round round);
  void gather(std::uint64_t now_ns);
  void leave_wait(std::uint64_t tail_ns);
  void write(SeenWait& seen);
  void write_unreported(SeenWait& seen);
  void write_blame();
  void write_link(const SeenWait& seen, std::uint64_t end_ns);

  Journal& journal_;
  LinkLog& links_;
  ThreadEntry& entry_;
  WaitTimeline timeline_;
  Task task_;
  pid_t own_tid_;
  OwnNumber own_numbers_;
  InsideView inside_;
  TaskFile schedstat_;
  TaskFile system_call_;
  Schedule schedule_;
  RunState run_state_ = RunState::unknown;
  std::uint64_t looked_ns_;
  std::uint64_t gap_ns_ = 0;  // that the last look stands for
  std::uint64_t idle_since_ns_ = 0;
  std::uint64_t counted_turns_ = 0;
  std::uint64_t counted_ns_ = 0;
  bool was_passed_over_ = false;
  bool look_again_ = true;
  std::optional<Wait> wait_;
  std::map<std::uint64_t, SeenWait> seen_waits_;  // by call; 0 is the wait that no wrapper times
  Sample blame_;
  std::uint64_t deferred_blame_ns_ = 0;
  std::pair<PlacedStack, std::uint64_t> last_running_;
};

}  // namespace callsift

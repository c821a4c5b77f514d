// One thread's time off the CPU. Takes what the wrappers timed, what the looks found and what the
// scheduler counted, and writes each moment once: as blocked, or as waiting for a CPU.
#pragma once

#include "profiler/recorder/sink/thread_entry.hpp"
#include "profiler/recorder/sources/looks/wait_reader.hpp"

namespace callsift {

/// A long call, as its wrapper reported it.
struct TimedWait {
  Sample sample;  // all its time off the CPU
  /// Looks have already written this much of its middle, from then on.
  std::uint64_t written_ns = 0;
  std::uint64_t written_from_ns = 0;
  RegionPathId first_region = kNone;
};

class WaitTimeline {
 public:
  WaitTimeline(Sink& sink, ThreadEntry& entry) : sink_(sink), entry_(entry) {}

  /// The thread's records up to the look before this one must have been handed in.
  void saw(const Schedule& schedule, RunState run_state, std::uint64_t time_ns, bool is_paused);
  /// Whether its wakes have lately been delayed, in ways that only looks can tell apart.
  bool is_delayed() const { return now_ns() < delayed_until_ns_; }

  void add_timed(const TimedWait& wait) { timed_.push_back(wait); }
  /// A sample of short calls, which stands for that many `waits`.
  void add_short(Sample sample, std::uint64_t waits);
  /// The stretch between looks that all found it in one wait.
  void add_seen(Sample sample) { add_whole(sample, 0); }
  /// What lies before the first of those looks, or after the last.
  void add_estimate(const Sample& sample) {
    if (sample.weight != 0) estimates_.push_back(sample);
  }

  /// The looks have seen `unwritten_ns` of waits that they have not added yet.
  void checkpoint(std::uint64_t now_ns, std::uint64_t unwritten_ns);
  /// No more looks will come. `goes_on`: the thread is still as the last one found it.
  void end_looks(std::uint64_t now_ns, bool goes_on);
  /// Once the entry has the thread's last counts.
  void close(const std::string& program);

 private:
  struct Reading {
    std::uint64_t time_ns = 0;
    Schedule schedule;
    RunState run_state = RunState::unknown;
    std::uint64_t ready_since_ns = 0;  // if it is ready, and has had no turn since
    bool is_paused = false;
  };

  std::uint64_t now_ns() const { return latest_.time_ns; }
  std::vector<TimedWait> take_timed_until(std::uint64_t time_ns);
  WakeDelay bounds_of(const Sample& wait, const Reading& before);
  void write_interval();
  void write_timed(const TimedWait& wait, const WakeDelay& delay);
  void write_runnable(std::uint64_t least_ns);
  void write_estimates(double room_ns);
  void add_whole(Sample sample, double variance);
  double unexplained_ns() const;

  Sink& sink_;
  ThreadEntry& entry_;
  Reading written_;  // all before it is written
  Reading latest_;
  std::vector<TimedWait> timed_;
  std::vector<Sample> estimates_;
  EstimateFit fit_;
  double prompt_wake_ns_ = 0;
  std::uint64_t delayed_until_ns_ = 0;
};

}  // namespace callsift

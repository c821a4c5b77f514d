// One thread's entry in the recording. Keeps the kernel's counts beside what the samples have
// placed, and at the end makes the two agree.
#pragma once

#include <array>

#include "profiler/os/proc_files.hpp"
#include "profiler/recorder/sink/sink.hpp"

namespace callsift {

/// What the kernel has counted for a thread since it was born, at one moment.
struct ThreadCounters {
  std::uint64_t time_ns = 0;
  std::uint64_t running_ns = 0;
  std::uint64_t runnable_ns = 0;
  std::uint64_t voluntary_switches = 0;
  std::uint64_t involuntary_switches = 0;
};

std::optional<ThreadCounters> read_counters(Task task);

class ThreadEntry {
 public:
  /// The entry counts from `first`. Sampling began when the CPU clock read `sampled_from_ns`.
  ThreadEntry(Sink& sink, Thread thread, const ThreadCounters& first,
              std::uint64_t sampled_from_ns);

  ThreadId id() const { return id_; }
  std::uint64_t start_ns() const { return first_.time_ns; }
  std::uint64_t end_ns() const { return end_ns_; }
  bool has_news() const { return has_news_; }

  /// The kernel's counts since the thread was born, as last seen. They have no turns.
  Schedule last_schedule() const { return {reading_.running_ns, reading_.runnable_ns}; }
  /// The most that has been seen of its CPU clock.
  std::uint64_t cpu_ns() const { return cpu_ns_; }
  bool counts_from_birth() const { return first_.running_ns == 0; }
  std::uint64_t runnable_ns() const { return reading_.runnable_ns - first_.runnable_ns; }
  std::uint64_t blocked_ns() const;
  /// The same as of the last reading of its counts.
  std::uint64_t blocked_when_read_ns() const;
  std::uint64_t placed(State state) const { return placed_.at(static_cast<std::size_t>(state)); }

  /// Leaves out a sample without weight.
  void add(Sample sample);
  /// Somebody else answers for this much.
  void placed_elsewhere(State state, std::uint64_t weight) {
    placed_.at(static_cast<std::size_t>(state)) += weight;
  }
  /// A wrapper timed this much waiting.
  void saw_wait(std::uint64_t waited_ns) { waited_since_reading_ns_ += waited_ns; }

  CpuTally& cpu_tally() { return cpu_tally_; }
  /// Sampling has used this much of the thread's CPU time.
  void saw_own_time(std::uint64_t own_ns) { own_ns_ = own_ns; }
  void saw_cpu(std::uint64_t cpu_ns, std::uint64_t time_ns);
  /// As `saw_cpu`. If the program had paused sampling, the CPU time since the last is left out.
  void saw_tick(std::uint64_t cpu_ns, std::uint64_t time_ns, bool is_paused);
  void end_paused() { saw_tick(cpu_ns_, end_ns_, true); }
  void saw_schedule(const Schedule& schedule, std::uint64_t time_ns);
  void saw_runnable(std::uint64_t ns) { reading_.runnable_ns = std::max(reading_.runnable_ns, ns); }
  void saw_counters(const ThreadCounters& counters);
  /// Each turn ends in a switch. Those that have not been counted are divided as the others were.
  void saw_turns(std::uint64_t turns);
  /// `last` lacks the time for which the thread was runnable, so the time off the CPU since the
  /// last reading is divided by what else is known of it.
  void saw_exit(ThreadCounters last, bool was_blocked);
  /// At most this many switches can have come outside the calls that the wrappers sample.
  void bound_unplaced_switches(std::uint64_t most) { most_unplaced_switches_ = most; }
  void extend_life(std::uint64_t time_ns) { end_ns_ = std::max(end_ns_, time_ns); }
  void rename(std::string name);

  void write_entry();
  /// `is_whole` says that the last counts are those at the end of the sampling.
  void close(bool is_whole);

 private:
  void reconcile(State state, std::uint64_t counted, std::uint64_t most_unplaced = UINT64_MAX);
  std::uint64_t outside_pauses(State state, std::uint64_t unplaced) const;

  Sink& sink_;
  Thread thread_;
  ThreadId id_;
  ThreadCounters first_;
  ThreadCounters reading_;
  std::uint64_t end_ns_;
  std::uint64_t cpu_ns_;
  std::uint64_t sampled_from_ns_;
  std::uint64_t waited_since_reading_ns_ = 0;
  std::array<std::uint64_t, static_cast<std::size_t>(State::holding) + 1> placed_{};
  std::uint64_t most_unplaced_switches_ = UINT64_MAX;
  CpuTally cpu_tally_;
  std::uint64_t own_ns_ = 0;
  std::uint64_t last_tick_cpu_ns_ = 0;
  std::uint64_t paused_cpu_ns_ = 0;
  bool has_news_ = true;
};

}  // namespace callsift

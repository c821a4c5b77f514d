// One thread that is sampled from outside: weighs its samples, and accounts for the CPU time that
// brought none. It lives on through `exec`, with a new entry for each program.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "profiler/os/descriptor_budget.hpp"
#include "profiler/recorder/sources/looks/thread_watch.hpp"
#include "profiler/recorder/sources/outside/firings.hpp"
#include "profiler/recorder/sources/outside/outside_context.hpp"
#include "profiler/recorder/sources/outside/stacks/sample_stacks.hpp"
#include "profiler/recorder/sources/outside/stand_in.hpp"
#include "profiler/recorder/sources/outside/young_life.hpp"

namespace callsift {

class SampledThread {
 public:
  /// `clock` is 0 if it could be given none.
  SampledThread(OutsideContext& context, Task task, std::string name, ClockNumber clock)
      : context_(context), task_(task), name_(std::move(name)), clock_(clock) {}

  Task task() const { return task_; }
  const std::string& name() const { return name_; }
  void rename(std::string name);
  /// `exec` gives a thread its process's number.
  void become_first() { task_.tid = task_.pid; }

  /// A thread may have inherited several clocks. Only this one counts.
  ClockNumber clock() const { return clock_; }

  Firings& firings() { return firings_; }
  StandIn stand_in;
  bool switches_often() const { return accounts_.switches_often; }

  /// How it came to be, if that was seen.
  struct Birth {
    std::uint64_t time_ns = 0;
    pid_t parent = 0;  // the thread on which a clock for it was opened, or would have been
    std::optional<YoungLife> young;
    bool is_too_brief = false;  // likely; it then gets an entry only with its first sample
  };
  Birth birth;
  /// It has lost its clock for the young.
  void outgrow();

  bool has_entry() const { return entry_ != nullptr; }
  ThreadWatch* watch() const { return watch_.get(); }

  /// The entry counts from `first`, or from now. `stacks` must last until it is closed.
  void open(const AddressSpace& space, SampleStacks& stacks, bool has_own_numbers,
            const std::optional<ThreadCounters>& first);
  void take(const PerfRecord& record, const ClockFired& fired, TaskClock::Purpose clock);
  /// Reads its Python frames if that is due. False if no sample wants them.
  bool read_script(std::uint64_t now_ns);
  /// Reads its counts if that is due. False if it is gone.
  bool poll(std::uint64_t now_ns);
  void checkpoint(std::uint64_t now_ns);

  /// Each closes the entry, and returns the CPU time in it.
  std::uint64_t close_midway(std::uint64_t now_ns);
  std::uint64_t close_at_exit(std::uint64_t time_ns, std::optional<std::uint64_t> cpu_ns,
                              bool has_counts);
  std::uint64_t close_at_exec(const ThreadCounters& counters);
  /// As near as can be told a moment later.
  ThreadCounters counters_at_exec(std::uint64_t time_ns) const;

 private:
  struct HeldSample {
    Sample sample;
    WalkedStack stack;
    std::vector<LocationId> kernel_frames;
  };

  std::optional<std::uint64_t> weigh(const PerfRecord& record, const ClockFired& fired,
                                     TaskClock::Purpose clock);
  std::vector<LocationId> kernel_frames_of(const ClockFired& fired) const;
  void add_script(HeldSample& held);
  void write(HeldSample held);
  void release_held(std::uint64_t until_ns);
  std::uint64_t reckoned_cpu_ns() const;
  std::uint64_t most_cpu_ns(std::uint64_t time_ns) const;
  std::uint64_t cpu_ns_at_exit(std::uint64_t time_ns, std::optional<std::uint64_t> by_clock_ns,
                               bool was_waiting) const;
  std::uint64_t missed_ns();
  void add_missed(std::string_view label, std::uint64_t weight_ns);
  void account_for_missed();
  std::uint64_t close(bool is_whole);

  OutsideContext& context_;
  Task task_;
  std::string name_;
  ClockNumber clock_;
  Firings firings_;
  std::uint64_t young_missed_ns_ = 0;  // that has been accounted for

  // The rest belongs to the entry.
  const AddressSpace* space_ = nullptr;
  SampleStacks* stacks_ = nullptr;
  std::unique_ptr<ThreadEntry> entry_;
  std::unique_ptr<ThreadWatch> watch_;
  std::optional<TaskFile> schedstat_;
  StackPath path_;
  std::vector<LocationId> path_locations_;
  std::deque<HeldSample> held_;
  std::size_t held_frames_ = 0;
  std::unique_ptr<ScriptReadings> scripts_;  // once it has run one
  ThreadCounters first_;
  struct Accounts {
    std::uint64_t weights_ns = 0;
    std::uint64_t weights_at_reading_ns = 0;
    std::uint64_t in_kernel_ns = 0;
    std::uint64_t first_kernel_ns = 0;  // by the kernel's ticks
    std::uint64_t read_cpu_ns = 0;
    std::uint64_t read_turns = 0;
    std::uint64_t read_ns = 0;
    std::uint64_t poll_due_ns = 0;
    double busy = 0;  // the share of the time before that reading for which it ran
    bool switches_often = false;
  } accounts_;
};

}  // namespace callsift

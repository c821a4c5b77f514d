// One program image that has inherited our clocks or been given some, from then to its `exec` or
// its end.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "profiler/recorder/process/exit_watch.hpp"
#include "profiler/recorder/process/title_watch.hpp"
#include "profiler/recorder/sources/looks/watched_process.hpp"
#include "profiler/recorder/sources/outside/sampled_thread.hpp"

namespace callsift {

class SampledProcess {
 public:
  /// One that was running before we came.
  SampledProcess(OutsideContext& context, pid_t pid);
  /// A child that was forked at `time_ns`.
  SampledProcess(const SampledProcess& parent, pid_t pid, std::uint64_t time_ns);
  /// The program that `exec` has begun. `earlier` is null if nothing is known of the one before,
  /// and it then has no thread yet.
  SampledProcess(OutsideContext& context, const PerfRecord& exec, std::string name,
                 SampledProcess* earlier);

  const Process& process() const { return process_; }
  std::uint64_t began_ns() const { return began_ns_; }

  /// The agent has any image that it enters, which shows only as that loads its libraries. These
  /// say whether it has not: by a record that is no mapping, with its sample if it has one; or by
  /// the time.
  bool is_ours(const ClockFired* fired = nullptr) const;
  bool is_ours_by(std::uint64_t now_ns) const;
  /// The agent has reported. Returns what the kernel had counted at `exec`, if the program before
  /// was ours.
  std::optional<ThreadCounters> leave_to_agent();

  /// Makes it ours, and enters it in the recording. Does nothing the second time.
  void admit();

  SampledThread& add_thread(Task task, std::string name, ClockNumber clock,
                            const SampledThread::Birth& birth = {});
  void open_if_deferred(SampledThread& thread);
  void saw_too_brief_thread() { ++too_brief_threads_; }
  SampledThread* thread(pid_t tid) const;
  /// The one that has called `exec`, whatever number it had; or null.
  SampledThread* survivor() const;
  const std::map<pid_t, std::unique_ptr<SampledThread>>& threads() const { return threads_; }
  bool has_threads() const { return !threads_.empty(); }
  void end_thread(pid_t tid, std::uint64_t time_ns, std::optional<std::uint64_t> cpu_ns);

  void saw_mapping(const MapsLine& line);
  /// Where no record has told of it.
  void find_code();

  void set_mode(std::uint64_t now_ns);
  /// After each batch of records. True if more than its samples bring is being read.
  bool end_round(std::uint64_t now_ns);
  /// Null unless its waits are being recorded.
  WatchedProcess* watched();
  void checkpoint(std::uint64_t now_ns);

  /// Once it has no threads: whether the process has ended too, or is past waiting for.
  bool has_ended(std::uint64_t now_ns);
  std::uint64_t ended_ns() const { return ended_ns_; }

 private:
  enum class Owner : std::uint8_t { undecided, agent, outside };

  /// What an image has once it is being sampled.
  struct Recorded {
    Recorded(OutsideContext& context, const Process& process, CodeMap& code);

    pid_t own_pid;
    AddressSpace space;
    PythonProcess python;
    SampleStacks stacks;
    TitleWatch title;
    std::optional<WatchedProcess> watched;
  };

  pid_t pid() const { return static_cast<pid_t>(process_.pid); }
  void open(SampledThread& thread, const std::optional<ThreadCounters>& first);
  void read_cpu_clock();
  void look_at_title(std::uint64_t now_ns);
  void add_uncounted();
  void finish();

  OutsideContext& context_;
  Process process_;
  Owner owner_ = Owner::undecided;
  std::uint64_t began_ns_ = 0;  // 0 if that was before we came
  std::uint64_t ended_ns_ = 0;
  CodeMap code_;
  bool has_mapped_program_ = true;
  bool has_loader_ = false;  // glibc's
  bool is_admitted_ = false;
  bool has_lost_thread_ = false;  // since the last poll
  std::optional<ThreadCounters> at_exec_;
  std::optional<ExitWatch> exit_;
  std::unique_ptr<Recorded> recorded_;
  std::map<pid_t, std::unique_ptr<SampledThread>> threads_;
  std::optional<std::uint64_t> counted_cpu_ns_;  // its CPU clock, by its threads' entries
  std::uint64_t cpu_clock_ns_ = 0;               // as last read
  std::uint64_t too_brief_threads_ = 0;
  std::uint64_t poll_due_ns_ = 0;
  std::vector<pid_t> missing_;  // at the last poll
};

}  // namespace callsift

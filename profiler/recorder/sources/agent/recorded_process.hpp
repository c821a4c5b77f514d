// One program image that has joined the recording, from its handshake to its `exec` or its end.
#pragma once

#include <deque>

#include "profiler/recorder/process/exit_watch.hpp"
#include "profiler/recorder/process/title_watch.hpp"
#include "profiler/recorder/sources/agent/agent_memory.hpp"
#include "profiler/recorder/sources/agent/clocks.hpp"
#include "profiler/recorder/sources/agent/recorded_slot.hpp"
#include "profiler/recorder/sources/looks/watched_process.hpp"

namespace callsift {

/// What all the processes of one recording share.
struct RecordingContext {
  const RecordSettings& settings;
  Journal journal;
  ModuleFiles files;
  CpuCalibration calibration;
  CpuSpeed speed;
  WaitRecords waits{BriefThreads(journal)};

  RecordingContext(const RecordSettings& chosen, int descriptor)
      : settings(chosen), journal(descriptor), calibration(journal, clocks_to_calibrate(chosen)) {}
};

struct Arrival {
  Process process;
  pid_t own_pid = 0;
  Books main_thread_start;
  bool is_selected = true;
  Descriptor memory;  // unless we are to make it
  Descriptor pidfd;
  bool is_recording = false;
  bool may_follow_unseen_program = false;
};

class RecordedProcess {
 public:
  RecordedProcess(RecordingContext& recording, const protocol::Ticket& ticket, Arrival arrival);

  const AgentMemory& memory() const { return memory_; }
  Descriptor take_memory_file() { return memory_.take_file(); }
  const Process& process() const { return space_.process(); }
  /// Whether it has run a program that the agent cannot enter.
  bool has_met_obstacle() const;
  bool is_selected() const { return is_selected_; }
  const ExitWatch& exit() const { return exit_; }

  /// Threads get a new entry in the recording each time that it resumes.
  void set_mode(protocol::Mode mode, std::uint64_t now_ns);
  /// The image has been replaced by `exec`. Returns the counts at that call: those that the agent
  /// left, or else `next_programs`.
  protocol::ThreadCounts end_at_exec(const protocol::ThreadCounts& next_programs);
  /// The process has ended. Says so if it did that in another program, which never reported.
  void note_unheard_program();
  void add_time_in_exit();

  void drain();
  /// Looks for blocked threads. True if they should soon be looked at again.
  bool observe(Round round);
  /// None unless its waits are being recorded.
  std::optional<WatchedProcess> watched();
  void checkpoint(std::uint64_t now_ns);

  void add_cost(OwnCost& cost) const;

 private:
  void note_troubles();
  void note_obstacles();

  AgentMemory memory_;
  ExitWatch exit_;
  JitWatch jit_;
  AddressSpace space_;
  AccessLog accesses_;
  ProcessRegions regions_;
  ProcessContext context_;
  TitleWatch title_;
  bool is_selected_;
  std::map<const std::atomic<std::uint32_t>*, std::uint32_t> runs_noted_;  // by their counter
  std::deque<RecordedSlot> slots_;
  std::unique_ptr<WaitReader> wait_reader_;
};

}  // namespace callsift

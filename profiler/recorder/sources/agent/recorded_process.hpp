// One program image that has joined the recording, from its handshake to its `exec` or its end.
#pragma once

#include <deque>

#include "profiler/recorder/process/exit_watch.hpp"
#include "profiler/recorder/process/title_watch.hpp"
#include "profiler/recorder/sources/agent/agent_memory.hpp"
#include "profiler/recorder/sources/agent/listener.hpp"
#include "profiler/recorder/sources/agent/recorded_slot.hpp"
#include "profiler/recorder/sources/looks/watched_process.hpp"
#include "profiler/recorder/sources/source.hpp"

namespace callsift {

/// What is known of a process as it joins, beside what it says.
struct Joining {
  Process process;
  std::optional<protocol::ThreadCounts> at_exec;  // if an earlier program has told us
  bool is_selected = true;
  bool is_recording = false;
  bool may_follow_unseen_program = false;
  SharedByAll* shared = nullptr;  // with switches
};

class RecordedProcess {
 public:
  /// Takes the client's memory and pidfd. Throws std::system_error.
  RecordedProcess(Sink& sink, const protocol::Ticket& ticket, Client& client, Joining joining);

  AgentMemory& memory() { return memory_; }
  protocol::Header& header() const { return memory_.header(); }
  const Process& process() const { return context_.space.process(); }
  /// Whether it has run a program that the agent cannot enter.
  bool has_met_obstacle() const;
  const ExitWatch& exit() const { return exit_; }

  /// Threads get a new entry in the recording each time that it resumes.
  void set_mode(Mode mode, std::uint64_t now_ns);
  /// The image has been replaced by `exec`. Returns the counts at that call: those that the agent
  /// left, or else `next_programs`.
  protocol::ThreadCounts end_at_exec(const protocol::ThreadCounts& next_programs);
  /// The process has ended, perhaps in another program, which never reported.
  void saw_exit();

  void drain();
  /// Null unless its waits are being recorded.
  WatchedProcess* watched();
  void checkpoint(std::uint64_t now_ns);

  void add_cost(OwnCost& cost) const;

 private:
  void look_at_title();
  void finish();
  void note_failures();
  void note_obstacles();

  AgentMemory memory_;
  ExitWatch exit_;
  ProcessContext context_;
  TitleWatch title_;
  bool is_selected_;
  std::map<const std::atomic<std::uint32_t>*, std::uint32_t> runs_noted_;  // by their counter
  std::deque<RecordedSlot> slots_;
  std::optional<WatchedProcess> watched_;
};

}  // namespace callsift

// All the processes of a recording: admits each, keeps them in one mode, and retires those that
// end.
#pragma once

#include <map>

#include "profiler/recorder/listener.hpp"
#include "profiler/recorder/recorded_process.hpp"

namespace callsift {

class ProcessTree {
 public:
  ProcessTree(RecordingContext& recording, const protocol::Ticket& ticket)
      : recording_(recording), ticket_(ticket) {}

  /// Completes `reply` and sends it. A process that cannot be admitted runs on, with a note.
  void admit(const Caller& caller, protocol::Reply reply);

  void set_root(pid_t pid) { root_ = pid; }
  /// The signal that was seen to kill that process, or 0. The death of any other gets a note.
  int root_signal() const { return root_signal_; }

  /// Stops recording a process that lives on, if it was being recorded.
  void release(pid_t pid);

  protocol::Mode mode() const { return mode_; }
  void set_mode(protocol::Mode mode, std::uint64_t now_ns);

  void add_descriptors(std::vector<pollfd>& watched) const;
  /// Takes the result of polling those descriptors, among others.
  void retire_ended(std::span<const pollfd> polled);

  /// For a system that gives no such descriptors.
  void retire_ended_unheard();

  void drain();
  /// True if the threads should soon be looked at again.
  bool observe();
  void checkpoint(std::uint64_t now_ns);

  bool contains(pid_t pid) const { return processes_.contains(pid); }
  std::vector<Process> living() const;
  /// Whether a process has forked a child that has not yet reported to us.
  bool expects_children() const;
  bool has_selected_any() const { return has_selected_any_; }
  std::uint32_t frequency_hz() const { return frequency_hz_; }
  OwnCost cost() const;

 private:
  Books main_thread_start(pid_t pid, bool follows_exec) const;
  void retire(pid_t pid);
  void retire_at_exit(pid_t pid);

  RecordingContext& recording_;
  protocol::Ticket ticket_;
  std::map<pid_t, RecordedProcess> processes_;
  std::map<pid_t, std::uint32_t> holders_;  // how many processes have had each ID
  pid_t root_ = 0;
  int root_signal_ = 0;
  protocol::Mode mode_ = protocol::Mode::paused;
  bool has_selected_any_ = false;
  std::uint32_t frequency_hz_ = 0;
  std::int64_t forks_outstanding_ = 0;  // not counting those of living processes
  OwnCost retired_cost_;
};

}  // namespace callsift

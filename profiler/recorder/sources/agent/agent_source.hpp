// All the processes of a recording: admits each, keeps them in one mode, and retires those that
// end.
#pragma once

#include <map>

#include "profiler/recorder/sources/agent/listener.hpp"
#include "profiler/recorder/sources/agent/recorded_process.hpp"

namespace callsift {

class ProcessTree {
 public:
  ProcessTree(RecordingContext& recording, const protocol::Ticket& ticket)
      : recording_(recording), ticket_(ticket) {}

  /// Completes `reply` and sends it, if the caller waits for it. A process that cannot be admitted
  /// runs on, with a note.
  void admit(Caller caller, protocol::Reply reply);
  /// A process is on its way that none of ours has started.
  void expect_program() { ++retired_children_.spawns; }
  /// One that was started will not join, and has said so.
  void expect_no_program() { --retired_children_.spawns; }

  void set_root(pid_t pid) { root_ = pid; }
  /// The signal that was seen to kill that process, or 0. The death of any other gets a note.
  int root_signal() const { return root_signal_; }
  /// The program that was started cannot be entered, but may run one that can.
  void expect_unseen_root() { root_is_unseen_ = true; }

  /// Stops recording a process that lives on, if it was being recorded.
  void release(pid_t pid);

  protocol::Mode mode() const { return mode_; }
  void set_mode(protocol::Mode mode, std::uint64_t now_ns);

  void add_descriptors(std::vector<pollfd>& watched) const;
  /// Takes the result of polling those descriptors, among others.
  std::vector<pid_t> ended(std::span<const pollfd> polled) const;
  /// For a system that gives no such descriptors.
  std::vector<pid_t> ended_unheard() const;
  /// One that called `exec` stays until we have heard all, since its next program may have called.
  void retire_ended(const std::vector<pid_t>& ended, bool has_heard_all);

  /// Has each process whose parent is not among us ask for the files at its exit.
  void await_orphans();

  void drain();
  /// True if the threads should soon be looked at again.
  bool observe(Round round);
  void checkpoint(std::uint64_t now_ns);

  bool contains(pid_t pid) const { return processes_.contains(pid); }
  bool empty() const { return processes_.empty(); }
  std::vector<Process> living() const;
  /// Whether a process has started a child that has not yet reported to us.
  bool expects_children() const;
  /// How many never did, at least.
  std::uint64_t unheard_children() const;
  bool has_selected_any() const { return has_selected_any_; }
  std::uint32_t frequency_hz() const { return frequency_hz_; }
  std::uint64_t failed_children() const { return failed_children_; }
  OwnCost cost() const;

 private:
  struct Children {
    // Each less those that have reported.
    std::int64_t forks = 0;
    std::int64_t spawns = 0;
    std::uint64_t unheard_forks = 0;

    void add(const protocol::Header& header);
  };

  Children children() const;
  std::optional<protocol::ThreadCounts> end_earlier_image(const Caller& caller);
  bool may_follow_unseen_program(const Caller& caller) const;
  void retire(pid_t pid);
  void retire_at_exit(pid_t pid);

  RecordingContext& recording_;
  protocol::Ticket ticket_;
  std::map<pid_t, RecordedProcess> processes_;
  std::map<pid_t, std::uint32_t> holders_;  // how many processes have had each ID
  pid_t root_ = 0;
  int root_signal_ = 0;
  bool root_is_unseen_ = false;
  protocol::Mode mode_ = protocol::Mode::paused;
  bool has_selected_any_ = false;
  std::uint32_t frequency_hz_ = 0;
  Children retired_children_;  // not counting those of living processes
  OwnCost retired_cost_;
  std::uint64_t failed_children_ = 0;
};

}  // namespace callsift

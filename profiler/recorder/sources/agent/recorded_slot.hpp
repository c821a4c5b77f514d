// Follows one slot of a process's shared memory, and the threads that use it one after another.
#pragma once

#include "profiler/recorder/sources/agent/process_context.hpp"
#include "profiler/recorder/sources/agent/ring_reader.hpp"
#include "profiler/recorder/sources/agent/slot_stack.hpp"
#include "profiler/recorder/sources/agent/team_stacks.hpp"
#include "profiler/recorder/sources/agent/waits/loop_watch.hpp"
#include "profiler/recorder/sources/looks/thread_watch.hpp"

namespace callsift {

class RecordedSlot {
 public:
  RecordedSlot(ProcessContext& process, protocol::Slot& slot)
      : sink_(process.sink), process_(process), slot_(slot), ring_(slot) {}

  void drain();
  void checkpoint(std::uint64_t now_ns);

  /// Opens an entry for the thread, counting from now.
  void begin_entry();
  /// Closes it. `is_sampled`: the thread, if it is still there, has been sampled until now.
  void end_entry(std::uint64_t now_ns, bool is_sampled);

  /// Closes the entry of the thread that called `exec` with these counts.
  void end_at_exec(const protocol::ThreadCounts& counts);
  /// The process has ended. If that was this thread's doing, adds what it took.
  void add_time_in_exit();

  const protocol::Slot& slot() const { return slot_; }
  pid_t own_tid() const { return own_tid_; }
  /// Null unless its thread's waits are being recorded.
  ThreadWatch* watch() { return watch_.get(); }

 private:
  struct Edge {
    protocol::EdgeCpu record;
    PlacedStack place;
  };

  Task task() const { return {process_.space.pid(), tid_}; }

  TimedCall timed_call() const;
  void open(const ThreadCounters& first, std::uint64_t sampled_from_ns, std::string name);
  void close(bool is_whole, std::uint64_t own_ns);
  void on_thread_start(const protocol::ThreadRecord& record);
  void take(const protocol::ThreadRecord& record);
  void take(const protocol::CpuSample& record);
  void take(const protocol::UnseenCpu& record);
  void take(const protocol::EdgeCpu& record);
  void add_edge(std::uint64_t weight_ns, std::uint64_t time_ns);
  void take(const protocol::Tick& record);
  void take(const protocol::CallSample& record);
  void take(const protocol::Link& record);
  void take(const protocol::Turn& record);
  void take(const SentCode& sent) { process_.python.add_code(sent.identity, sent.code); }
  void take(const SentFrames& sent) { stack_.change_python(sent); }
  void take(const protocol::RegisterSample& record) { registers_ = record; }
  void take(const protocol::TeamCallers& record);
  void add_label(std::string_view label, std::uint64_t weight_ns, std::uint64_t time_ns,
                 RegionPathId region = kNone, bool in_kernel = false);
  void take_last_counts(const protocol::ThreadCounts& counts);
  void read_time_runnable();
  void take_losses();

  Sink& sink_;
  ProcessContext& process_;
  protocol::Slot& slot_;
  RingReader ring_;
  SlotStack stack_{process_};
  TeamStacks team_{sink_.journal};
  std::uint32_t probe_cycles_ = 0;  // the latest
  Sample last_futex_wait_;
  std::optional<protocol::RegisterSample> registers_;  // of the sample that comes next
  std::optional<Edge> edge_;
  ThreadId last_thread_ = kNone;
  std::uint64_t lost_ns_ = 0;
  std::uint64_t own_at_open_ns_ = 0;

  bool has_timer_ = false;
  bool has_perf_clock_ = false;
  pid_t own_tid_ = 0;  // 0 while the slot has no thread
  pid_t tid_ = 0;      // 0 also if it was gone before we could translate its number
  std::unique_ptr<ThreadEntry> entry_;
  std::unique_ptr<ThreadWatch> watch_;
  std::unique_ptr<LoopWatch> loop_;  // from the first thread whose waits are recorded
};

}  // namespace callsift

// The source that needs nothing inside a process. The kernel's perf clocks copy each sample's
// registers and stack, and report the threads, children, programs and libraries that come later.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <vector>

#include "profiler/recorder/sources/outside/clock_table.hpp"
#include "profiler/recorder/sources/outside/sampled_process.hpp"
#include "profiler/recorder/sources/outside/young_clocks.hpp"
#include "profiler/recorder/sources/source.hpp"

namespace callsift {

class OutsideSource final : public Source {
 public:
  /// It costs nothing until it is given a process.
  OutsideSource(Session& session, bool leaves_to_agent);
  ~OutsideSource() override;

  /// Samples all threads of a running process. Throws std::runtime_error if none can be.
  void attach(pid_t pid);
  /// Samples the programs that this thread, or a later child of it, goes on to run. Throws
  /// likewise.
  void await_exec(Task task);

  bool has(pid_t pid) const { return processes_.contains(pid); }
  bool has_processes() const { return !processes_.empty(); }
  /// When the last thread ended.
  std::uint64_t last_end_ns() const { return last_end_ns_; }

  void set_mode(Mode mode, std::uint64_t now_ns) override;
  void add_descriptors(std::vector<pollfd>& watched) const override;
  void serve(std::span<const pollfd> polled) override;
  void drain() override;
  void add_watched(std::vector<WatchedProcess*>& watched) override;
  void checkpoint(std::uint64_t now_ns) override;
  std::optional<ThreadCounters> end_at_exec(pid_t pid) override;
  void add_processes(std::vector<const Process*>& all) const override;
  void saw_program_end() override { drain(); }

 private:
  /// What exists only while there is something to sample.
  struct Perf {
    explicit Perf(OutsideContext& context);

    PerfRings rings;
    ClockTable clocks{rings};
    YoungClocks young;
    std::vector<std::uint64_t> periods;
    Descriptor alarm;  // for a drain sooner than the session's
  };

  Perf& perf();
  SampledProcess* find(pid_t pid) const;
  SampledThread* adopt(Task task, ClockNumber clock);
  void vary_period(SampledThread& thread, const ClockTable::Entry& clock, std::size_t ring);
  void take(const PerfRecord& record);
  void take_young(const PerfRecord& record, const ClockTable::Entry& clock);
  void take_exec(const PerfRecord& record, const ThreadNamed& named, ClockNumber clock);
  void take_birth(SampledProcess& process, const SampledThread& parent, Task child,
                  std::uint64_t time_ns);
  void take_end(SampledProcess& process, SampledThread& thread, const PerfRecord& record);
  void retire(pid_t pid, std::uint64_t now_ns);
  void end_round(std::uint64_t now_ns);

  std::unique_ptr<OutsideContext> context_;
  Session& session_;
  bool leaves_to_agent_;
  std::unique_ptr<Perf> perf_;
  std::map<pid_t, std::unique_ptr<SampledProcess>> processes_;
  std::uint64_t last_end_ns_ = 0;
  std::uint64_t prompt_until_ns_ = 0;
  std::minstd_rand random_{std::random_device()()};
  bool is_draining_ = false;
};

}  // namespace callsift

// The source that needs nothing inside a process. The kernel's perf clocks copy each sample's
// registers and stack, and report the threads, children, programs and libraries that come later.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <random>
#include <vector>

#include "profiler/recorder/session.hpp"
#include "profiler/recorder/sources/source.hpp"

namespace callsift {

class OutsideSource final : public Source {
 public:
  /// It costs nothing until it is given a process.
  OutsideSource(Session& session, bool leaves_to_agent);
  ~OutsideSource() override;

  /// Samples all threads of a running process. Throws std::runtime_error if none can be. Once the
  /// session has begun, drain first.
  void attach(pid_t pid);
  /// Samples the programs that this thread, or a later child of it, goes on to run. Throws
  /// likewise.
  void await_exec(Task task);

  /// Until a process's end is known.
  bool has(pid_t pid) const;
  bool has_processes() const;
  /// When the last of them ended.
  std::uint64_t last_end_ns() const;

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
  struct Perf;

  Perf& perf();
  void set_alarm(std::uint64_t now_ns);
  void show_losses(std::uint64_t now_ns);

  Session& session_;
  bool leaves_to_agent_;
  std::unique_ptr<Perf> perf_;
  std::uint64_t prompt_until_ns_ = 0;
  std::minstd_rand random_{std::random_device()()};
  bool is_draining_ = false;
};

}  // namespace callsift

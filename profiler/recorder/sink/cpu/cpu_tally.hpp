// What the samples and the kernel say of a thread's CPU time, or of many short threads' together,
// and how to make the two agree.
#pragma once

#include <array>

#include "model/sample_variance.hpp"
#include "profiler/recorder/sink/cpu/tick_rhythm.hpp"

namespace callsift {

struct CpuTally {
  struct Part {
    double ns = 0;
    double variance = 0;
  };

  /// One or more of the kernel's ticks that found the thread running.
  struct Tick {
    std::uint64_t time_ns = 0;
    std::uint64_t weight_ns = 0;
    std::uint64_t cpu_ns = 0;
    std::uint32_t sleeps = 0;  // since the last
    bool in_kernel = false;
    bool has_perf_clock = false;     // from now on
    std::uint8_t reading_phase = 0;  // as in TickHit
  };

  explicit CpuTally(std::uint64_t kernel_tick_ns)
      : tick_ns(static_cast<double>(kernel_tick_ns)), rhythm(kernel_tick_ns) {}

  void add(const Sample& sample);
  void add(const Tick& tick);
  void add(const CpuTally& other);

  double sampled_ns() const { return user.ns + kernel.ns; }
  /// Whether a perf clock sampled its user time, or nearly all of it.
  bool is_clocked() const { return without_clock_ns() <= clocked_ns / 10; }
  double without_clock_ns() const {
    return tick_only_ns + (has_clock ? 0 : clocked_ns - until_last_tick_ns);
  }

  /// With fewer, ticks would often miss a thread's kernel time altogether.
  static constexpr std::size_t kTicksToStandAlone = 100;

  double tick_ns;
  std::uint64_t last_tick_cpu_ns = 0;
  double counted_ns = 0;  // the program's, by the CPU clock, while it was being sampled
  double life_ns = 0;
  double threads = 1;
  double preemptions = 0;
  Part user;
  Part kernel;
  double young_variance = 0;  // of the perf clocks' first samples, which are not evenly spaced
  double held_ns = 0;  // in those of its samples that waited for their signal to be unblocked
  double blur_ns = 0;  // an error that is alike in all threads, and so adds up
  double ticked_ns = 0;
  double until_last_tick_ns = 0;  // by the CPU clock
  double tick_only_ns = 0;        // of that, without a perf clock
  double clocked_ns = 0;          // by the CPU clock, all that ticks could have met
  bool has_clock = false;         // since the last tick
  bool has_timer = true;
  TickRhythm rhythm;
  std::uint64_t first_cpu_ns = 0;                  // the CPU clock when sampling began
  std::vector<std::uint64_t> tick_ages_ns;         // of a short thread, counted from then
  std::array<double, 16> ticks_by_part_of_life{};  // of many
};

struct Reconciliation {
  Correction user;
  Correction kernel;
  double unsampled_ns = 0;
  double doubtful_ns = 0;  // placed by ticks, or not at all, in work that keeps time with them
  double spinning_ns = 0;  // in work that may, with no way to tell
  bool is_unsampled_in_kernel = false;  // known to be
};

/// A difference that chance explains is scaled away. A larger one is time that was not sampled.
/// `period_ns` is that of the samples of user time.
Reconciliation reconcile(CpuTally tally, double period_ns);

}  // namespace callsift

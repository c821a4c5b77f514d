// Tries the whole path from the agent to a recording, with callsift itself as the program: a
// container may have no other.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "profiler/analysis/costs/completeness.hpp"
#include "profiler/recorder/sink/journal.hpp"
#include "profiler/recorder/sources/agent/clocks.hpp"
#include "profiler/recorder/sources/agent/kernel_trials.hpp"
#include "profiler/recorder/sources/installed_files.hpp"
#include "profiler/runs/machine/checks.hpp"
#include "profiler/runs/recording_child.hpp"
#include "profiler/runs/statistics/profiling_cost.hpp"

namespace callsift {
namespace {

constexpr std::uint32_t kHighRate = 4000;

Profile record_loop(const HeldSignals& signals, std::uint64_t frequency_hz) {
  const RecordingChild recorder(signals);
  const std::vector<std::string> flags = {"--stacks", "--no-switches", "-F",
                                          std::to_string(frequency_hz)};
  RunOutcome outcome = run_once({recorder.command(flags, {own_program(), kTrialCommand})}, signals);
  return recorder.take_recording(outcome, SampleDetail::merged);
}

Check check_sampling(const Profile& profile) {
  const std::string& limit = kernel_trials().tick_limit;
  const double samples = effort_of(profile).samples;
  if (samples == 0) {
    const std::string why =
        !limit.empty() ? limit : fmt::to_string(fmt::join(wording_of(profile.notes), " "));
    return {"Sampling", Health::failed, "A trial took no samples. " + why};
  }
  const std::string found =
      fmt::format("A trial took {} samples at {} Hz.", samples, profile.run.frequency_hz);
  if (!limit.empty()) return {"Sampling", Health::limited, fmt::format("{} {}", found, limit)};
  return {"Sampling", Health::ok, found};
}

Check check_stacks(const Profile& profile) {
  const Completeness stacks = stack_completeness(profile, Metric::cpu);
  const std::string found =
      fmt::format("{} of its {} stacks were complete.", stacks.complete, stacks.walked);
  if (2 * stacks.complete > stacks.walked) return {"Stacks", Health::ok, found};
  return {"Stacks", Health::limited,
          fmt::format("{} Check that '{}' is libunwind 1.6 or later.", found, libunwind_path())};
}

Check check_high_rate(const Profile& profile) {
  if (profile.run.frequency_hz >= kHighRate) {
    return {
        "High rates", Health::ok,
        fmt::format("A trial took {} samples at {} Hz.", effort_of(profile).samples, kHighRate)};
  }
  return {"High rates", Health::limited,
          fmt::format("Asked for {} Hz, a trial got {}. Higher rates, and fair shares of work that "
                      "a timer drives, need perf_event_open: set kernel.perf_event_paranoid to 2 "
                      "or less, and in a container add CAP_PERFMON.",
                      kHighRate, profile.run.frequency_hz)};
}

}  // namespace

void do_trial_work() {
  constexpr std::uint64_t kWorkNs = 150'000'000;
  const std::uint64_t end_ns = read_clock(CLOCK_THREAD_CPUTIME_ID) + kWorkNs;
  // Seldom, since with the tick alone a thread that keeps reading its CPU clock can go unsampled.
  while (read_clock(CLOCK_THREAD_CPUTIME_ID) < end_ns) {
    for (int step = 0; step < 20'000'000; ++step) asm volatile("");
  }
}

std::vector<Check> check_recording() {
  const HeldSignals signals;
  try {
    require_enterable(own_program());
    const Profile plain = record_loop(signals, std::nano::den / kernel_tick_ns());
    if (effort_of(plain).samples == 0) return {check_sampling(plain)};
    return {check_sampling(plain), check_stacks(plain),
            check_high_rate(record_loop(signals, kHighRate))};
  } catch (const std::runtime_error& error) {
    return {{"Sampling", Health::failed, fmt::format("A trial failed: {}", error.what())}};
  }
}

}  // namespace callsift

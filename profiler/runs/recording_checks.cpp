// Tries the whole path from the agent to a recording, with the system's shell as the program.
#include <fmt/format.h>

#include "profiler/analysis/completeness.hpp"
#include "profiler/analysis/profiling_cost.hpp"
#include "profiler/recorder/clocks.hpp"
#include "profiler/runs/checks.hpp"
#include "profiler/runs/own_recorder.hpp"

namespace callsift {
namespace {

constexpr const char* kLoop = "i=0; while [ $i -lt 100000 ]; do i=$((i+1)); done";
constexpr std::uint32_t kHighRate = 4000;

Profile record_loop(const HeldSignals& signals, std::uint64_t frequency_hz) {
  const OwnRecorder recorder(signals);
  const std::vector<std::string> flags = {"--stacks", "--no-switches", "-F",
                                          std::to_string(frequency_hz)};
  RunOutcome outcome = run_once({recorder.command(flags, {"/bin/sh", "-c", kLoop})}, signals);
  return recorder.take_recording(outcome, SampleDetail::merged);
}

Check check_sampling(const Profile& profile) {
  const double samples = effort_of(profile).samples;
  if (samples == 0) {
    return {"Sampling", Health::failed,
            "A trial took no samples. The kernel must allow timers on a thread's CPU clock: raise "
            "`ulimit -i`, or leave the sandbox."};
  }
  return {"Sampling", Health::ok,
          fmt::format("A trial took {} samples at the kernel's tick, {} Hz.", samples,
                      profile.run.frequency_hz)};
}

Check check_stacks(const Profile& profile) {
  const Completeness stacks = stack_completeness(profile, Metric::cpu);
  const std::string found =
      fmt::format("{} of its {} stacks were complete.", stacks.complete, stacks.walked);
  if (2 * stacks.complete > stacks.walked) return {"Stacks", Health::ok, found};
  return {"Stacks", Health::limited, found + " Check that libunwind8 is installed."};
}

Check check_high_rate(const Profile& profile) {
  if (profile.run.frequency_hz >= kHighRate) {
    return {
        "High rates", Health::ok,
        fmt::format("A trial took {} samples at {} Hz.", effort_of(profile).samples, kHighRate)};
  }
  return {
      "High rates", Health::limited,
      fmt::format("Asked for {} Hz, a trial got {}. Higher rates need perf_event_open: set "
                  "kernel.perf_event_paranoid to 2 or less, and in a container add CAP_PERFMON.",
                  kHighRate, profile.run.frequency_hz)};
}

}  // namespace

std::vector<Check> check_recording() {
  const HeldSignals signals;
  try {
    require_enterable("/bin/sh");
    const Profile plain = record_loop(signals, std::nano::den / kernel_tick_ns());
    return {check_sampling(plain), check_stacks(plain),
            check_high_rate(record_loop(signals, kHighRate))};
  } catch (const std::runtime_error& error) {
    return {{"Sampling", Health::failed, fmt::format("A trial failed: {}", error.what())}};
  }
}

}  // namespace callsift

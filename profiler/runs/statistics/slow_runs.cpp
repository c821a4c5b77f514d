#include "profiler/runs/statistics/slow_runs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "profiler/analysis/intervals.hpp"

namespace callsift {
namespace {

using Runs = std::vector<RunUsage>;

constexpr double kSlow = 1.05;       // times the lower quartile
constexpr double kCold = 1.2;        // times the slowest of the later runs' middle half
constexpr double kJitterS = 0.0005;  // starting a process varies by this much
constexpr double kNoticeable = 0.1;  // of a run, or of a count
constexpr double kMostOf = 0.5;      // of the time that a cause is to explain
constexpr double kCrowdedRate = 50;  // involuntary switches in a CPU second; a few are normal
constexpr double kDearestMigrationS = 0.005;  // to fill the caches of another CPU
constexpr std::size_t kFewestRuns = 3;        // from which some can be called slow

constexpr std::string_view kPreemptionAdvice =
    "Stop what competes for the CPU, or choose an idle one with --cpu.";

template <typename Figure>
double typical(const Runs& runs, const Figure& figure) {
  return quantile(each(runs, figure), 0.5);
}

/// The kernel times the wait for a CPU only for the first thread. Where the work is elsewhere, time
/// off the CPU counts as such a wait if the program was mostly switched out against its will.
double preempted_s(const RunUsage& run) {
  const bool crowded = run.involuntary_switches > run.voluntary_switches &&
                       run.involuntary_switches > kCrowdedRate * run.cpu_s();
  return std::max(run.runnable_s, crowded ? run.wall_s - run.cpu_s() : 0);
}

double unpreempted_s(const RunUsage& run) { return run.wall_s - preempted_s(run); }
double blocked_s(const RunUsage& run) { return std::max(0.0, unpreempted_s(run) - run.cpu_s()); }
double faults(const RunUsage& run) { return run.minor_faults + run.major_faults; }
double migrations(const RunUsage& run) { return run.migrations.value.value_or(0); }

/// A steady competitor slows every run alike, so that no run stands out.
std::optional<SlowCause> steady_preemption(const Runs& runs) {
  const double waited = typical(runs, preempted_s);
  const double share = waited / typical(runs, &RunUsage::wall_s);
  if (share < kNoticeable || waited < kJitterS) return std::nullopt;
  return SlowCause{
      "preemption",
      fmt::format("The runs were slowed by preemption: a typical one waited for a CPU {:.0f}% of "
                  "its time (involuntary switches: {:.0f}). {}",
                  100 * share, typical(runs, &RunUsage::involuntary_switches), kPreemptionAdvice)};
}

std::optional<SlowCause> cold_start(const Runs& runs) {
  const std::vector<double> later = each(Runs(runs.begin() + 1, runs.end()), unpreempted_s);
  const double first = unpreempted_s(runs.front());
  if (first < kCold * quantile(later, 0.75) + kJitterS || first < std::ranges::max(later)) {
    return std::nullopt;
  }
  return SlowCause{"cold_start", fmt::format("The first run was cold: it took {:.1f} times as long "
                                             "as the later ones. Leave it out with --warmup 1.",
                                             first / quantile(later, 0.5))};
}

SlowCause difference_between(const Runs& slow, const Runs& fast) {
  const auto more = [&](const auto& figure) {
    return typical(slow, figure) - typical(fast, figure);
  };
  const auto counts = [&](const auto& figure) {
    return fmt::format("{:.0f} against {:.0f}", typical(slow, figure), typical(fast, figure));
  };
  const double excess_s = more(&RunUsage::wall_s);
  const auto cause = [&](std::string_view word, const std::string& text) {
    return SlowCause{word, fmt::format("{} of {} runs took about {:.0f}% longer than the rest, {}",
                                       slow.size(), slow.size() + fast.size(),
                                       100 * excess_s / typical(fast, &RunUsage::wall_s), text)};
  };
  if (more(preempted_s) >= kMostOf * excess_s) {
    return cause("preemption",
                 fmt::format("through preemption (involuntary switches: {}). {}",
                             counts(&RunUsage::involuntary_switches), kPreemptionAdvice));
  }
  if (more(&RunUsage::major_faults) >= 1) {
    return cause("faults", fmt::format("with page faults that read from disk ({}). Raise --warmup, "
                                       "or free some memory.",
                                       counts(&RunUsage::major_faults)));
  }
  if (more(faults) > kNoticeable * typical(fast, faults) && more(blocked_s) < kMostOf * excess_s) {
    return cause("faults", fmt::format("with more page faults ({}). See what makes the program's "
                                       "use of memory vary.",
                                       counts(faults)));
  }
  if (more(blocked_s) >= kMostOf * excess_s) {
    return cause("blocking",
                 "blocked on I/O, a lock or a timer. `callsift record --switches` shows where.");
  }
  if (more(migrations) > kMostOf * typical(fast, migrations) &&
      more(migrations) * kDearestMigrationS >= kMostOf * excess_s) {
    return cause("migration", fmt::format("with more migration between CPUs ({}). Pin the program "
                                          "with --cpu.",
                                          counts(migrations)));
  }
  return cause("cpu_time",
               "all of it on the CPU. Either the program's work varies, or the CPU's speed does: "
               "frequency scaling, or a neighbour on the same core or cache.");
}

std::optional<SlowCause> cause_of_slow_ones(const Runs& runs) {
  const double quick_s = quantile(each(runs, &RunUsage::wall_s), 0.25);
  Runs slow;
  Runs fast;
  for (const RunUsage& run : runs) {
    (run.wall_s > kSlow * quick_s + kJitterS ? slow : fast).push_back(run);
  }
  return slow.empty() ? std::nullopt : std::optional(difference_between(slow, fast));
}

}  // namespace

std::vector<SlowCause> explain_slow_runs(std::vector<RunUsage> runs, bool warmed_up) {
  std::vector<SlowCause> causes;
  const auto add = [&](const std::optional<SlowCause>& cause) {
    const bool is_new = cause && std::ranges::count(causes, cause->word, &SlowCause::word) == 0;
    if (is_new) causes.push_back(*cause);
    return is_new;
  };
  add(steady_preemption(runs));
  if (!warmed_up && runs.size() >= kFewestRuns && add(cold_start(runs))) runs.erase(runs.begin());
  if (runs.size() >= kFewestRuns) add(cause_of_slow_ones(runs));
  return causes;
}

}  // namespace callsift

#include "profiler/runs/series.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>

#include "profiler/runs/machine_watch.hpp"

namespace callsift {
namespace {

void require_success(const RunOutcome& outcome, std::string_view who, std::string_view when) {
  const int status = outcome.wait_status;
  if (status == 0) return;
  const std::string ending = WIFSIGNALED(status)
                                 ? fmt::format("was killed by signal {} ({})", WTERMSIG(status),
                                               ::strsignal(WTERMSIG(status)))
                                 : fmt::format("exited with status {}", WEXITSTATUS(status));
  const std::string& said = outcome.last_error_line;
  throw RunFailure(
      fmt::format("{} {} in {}{}. A failed run cannot be timed: run it alone to see why it fails.",
                  who, ending, when, said.empty() ? "" : fmt::format(", saying \"{}\"", said)));
}

std::string run_name(const SeriesPlan& plan, unsigned round, const Variant& variant) {
  const std::string run = round < plan.warmup
                              ? fmt::format("warm-up run {} of {}", round + 1, plan.warmup)
                              : fmt::format("run {} of {}", round + 1 - plan.warmup, plan.runs);
  return variant.name.empty() ? run : fmt::format("{}, {}", run, variant.name);
}

}  // namespace

Series run_series(const SeriesPlan& plan, const std::vector<Variant>& variants,
                  const HeldSignals& signals,
                  const std::function<void(const SeriesStep&)>& announce) {
  Series series{.runs = std::vector<std::vector<RunUsage>>(variants.size())};
  std::vector<std::size_t> order(variants.size());
  std::iota(order.begin(), order.end(), 0);
  std::mt19937 random(std::random_device{}());
  const unsigned rounds = plan.warmup + plan.runs;
  const MachineWatch watch(plan.cpus);
  std::string_view emulator;
  std::size_t done = 0;
  std::vector<bool> counters_would_slow(variants.size());
  for (unsigned round = 0; round < rounds; ++round) {
    // The first warm-up keeps the given order, so a program that always fails does so in its
    // plainest variant.
    if (round > 0 || plan.warmup == 0) std::ranges::shuffle(order, random);
    for (const std::size_t index : order) {
      const Variant& variant = variants[index];
      const std::string name = run_name(plan, round, variant);
      announce({name, done++, rounds * variants.size()});
      if (!plan.prepare.empty()) {
        require_success(run_once({.command = {"/bin/sh", "-c", plan.prepare}}, signals),
                        "the --prepare command", name);
      }
      RunRequest request = variant.request;
      request.input = plan.input;
      request.look_for_emulator = round == 0;
      request.counters_would_slow = counters_would_slow[index];
      RunOutcome outcome = run_once(request, signals);
      require_success(outcome, "the program", name);
      if (emulator.empty()) emulator = outcome.emulator;
      const bool timed = round >= plan.warmup;
      if (!timed) counters_would_slow[index] = outcome.usage.switches_too_often_to_count();
      if (variant.inspect) variant.inspect(outcome, timed);
      if (timed) series.runs[index].push_back(std::move(outcome.usage));
    }
  }
  series.conditions = watch.conditions();
  series.conditions.emulator = emulator;
  for (const std::vector<RunUsage>& runs : series.runs) {
    for (const RunUsage& run : runs) add_run(run, series.conditions);
  }
  return series;
}

}  // namespace callsift

// `callsift stat`: times repeated runs of a program, alone or against another command.
#include <fmt/format.h>
#include <wordexp.h>

#include <algorithm>
#include <iostream>

#include "profiler/cli/commands.hpp"
#include "profiler/cli/measurement_verdict.hpp"
#include "profiler/cli/series_flags.hpp"
#include "profiler/cli/series_output.hpp"
#include "profiler/cli/stat_result.hpp"

namespace callsift {
namespace {

constexpr unsigned kDefaultRuns = 10;
constexpr const char* kDefaultCounters = "cycles,instructions,branch-misses,cache-misses";

Syntax stat_syntax() {
  return {.command = "stat",
          .operands = "-- PROGRAM [ARGS...]",
          .purpose =
              "Times repeated runs of a program, and says what the slow ones had in common.\n"
              "The program's output is discarded.",
          .example = "callsift stat --runs 20 --against './solver-old big.dat' -- ./solver big.dat",
          .flags = with_series_flags(
              {{"against", "COMMAND", "interleave runs of this command, and compare the two"},
               {"counters", "LIST",
                "count these events; the default is cycles, instructions, branch-misses and "
                "cache-misses"}},
              kDefaultRuns),
          .stop_at_operand = true};
}

/// Only a command that needs a shell gets one, since its start would count against that side.
std::vector<std::string> command_from_line(const Syntax& syntax, const std::string& line) {
  wordexp_t expanded{};
  const int error = ::wordexp(line.c_str(), &expanded, WRDE_NOCMD);
  if (error == WRDE_BADCHAR || error == WRDE_CMDSUB) return {"sh", "-c", line};
  std::vector<std::string> words;
  if (error == 0) {
    words.assign(expanded.we_wordv, expanded.we_wordv + expanded.we_wordc);
    ::wordfree(&expanded);
  }
  if (words.empty()) {
    throw_usage_error(syntax.command, fmt::format("--against takes a command, not '{}'", line));
  }
  if (words.front().find('=') < words.front().find('/')) return {"sh", "-c", line};
  locate_program(words.front());
  return words;
}

}  // namespace

int run_stat(const std::vector<std::string>& words) {
  const Syntax syntax = stat_syntax();
  const std::optional<Arguments> arguments = parse_arguments(syntax, words);
  if (!arguments) return 0;
  StatResult result{.plan = chosen_plan(syntax, *arguments, kDefaultRuns)};
  RunRequest request{.command = chosen_program(syntax, *arguments),
                     .cpus = result.plan.cpus,
                     .count_migrations = true,
                     .insists_on_counters = arguments->has("counters")};
  const std::string program = locate_program(request.command.front());
  std::vector<std::string_view> counters;
  for (const std::string& word :
       split_at_commas(arguments->value("counters").value_or(kDefaultCounters))) {
    request.counters.push_back(choose(kCounterEvents, "counters", word));
    counters.push_back(request.counters.back().word);
  }
  std::vector<Variant> variants = {{"", request}};
  if (const std::optional<std::string> line = arguments->value("against")) {
    request.command = command_from_line(syntax, *line);
    variants.push_back({"the --against command", request});
  }

  const Series series = run_with_progress(result.plan, variants, HeldSignals());
  for (std::size_t i = 0; i < variants.size(); ++i) {
    result.commands.push_back({variants[i].request.command, run_figures(series.runs[i], counters),
                               explain_slow_runs(series.runs[i], result.plan.warmup > 0)});
  }
  if (variants.size() > 1) {
    result.ratio = paired_ratio(each(series.runs[0], &RunUsage::wall_s),
                                each(series.runs[1], &RunUsage::wall_s));
  }
  result.notes = series_notes(result.plan, judge_runs(series.conditions, program));
  if (arguments->has("json")) {
    print_json(result, std::cout);
  } else {
    print_text(result, std::cout);
  }
  return 0;
}

}  // namespace callsift

// The flags and the PROGRAM operand that the commands which run a program repeatedly share.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "profiler/cli/flags/arguments.hpp"
#include "profiler/runs/series.hpp"

namespace callsift {

Flag cpu_flag();
/// Empty without --cpu.
CpuList chosen_cpus(const Arguments& arguments);

Flag frequency_flag();
/// The words that hand -F and --cpu on to `record`. Throws for a bad rate.
std::vector<std::string> flags_for_record(const Arguments& arguments);

/// --warmup, --prepare, --input and --cpu.
std::vector<Flag> each_run_flags();
/// A command's own flags, then --runs, those above, and --json.
std::vector<Flag> with_series_flags(std::vector<Flag> own, unsigned default_runs);
SeriesPlan chosen_plan(const Syntax& syntax, const Arguments& arguments, unsigned default_runs);

/// The operands. Throws if there are none, or if they name no program that can be run.
std::vector<std::string> chosen_program(const Syntax& syntax, const Arguments& arguments);

/// Splits the value of `--flag` into words. Only a command that needs a shell gets one, since its
/// start would count against that side.
std::vector<std::string> command_from_line(const Syntax& syntax, std::string_view flag,
                                           const std::string& line);

/// Throws, naming `--flag`, unless `text` is a whole number from `least` to a million.
unsigned parse_count(const Syntax& syntax, std::string_view flag, std::string_view text,
                     unsigned least);

std::vector<std::string> split_at_commas(std::string_view text);

}  // namespace callsift

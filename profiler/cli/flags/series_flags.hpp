// The flags and the PROGRAM operand that the commands which run a program repeatedly share.
#pragma once

#include "profiler/cli/commands.hpp"
#include "profiler/cli/flags/output_flags.hpp"
#include "profiler/cli/flags/record_flags.hpp"
#include "profiler/views/runs/series.hpp"

namespace callsift {

inline constexpr Range kSomeCount{Dimension::count, 1, 1e6,
                                  "--{} takes a number from 1 to 1000000, not '{}'.", true};

/// --warmup, --prepare, --input and --cpu.
Flags each_run_flags(SeriesPlan& plan);

/// --runs, whose default the plan holds, those above, and --json.
Flags series_flags(SeriesPlan& plan, OutputForm& form);

/// The operands. Throws if there are none, or if they name no program that can be run.
Words chosen_program(const Arguments& arguments);

/// Splits the value of `--flag` into words. Only a command that needs a shell gets one, since its
/// start would count against that side.
Target into_command(Words& command, const std::string& flag);

Words split_at_commas(const std::string& text);

/// A run that fails ends callsift with that status.
void run_or_exit(const std::function<void()>& runs, int status = 1);

}  // namespace callsift

// `callsift record`, and the recorder that a preloaded agent starts.
#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "model/text/printable.hpp"
#include "profiler/cli/commands.hpp"
#include "profiler/cli/flags/record_flags.hpp"
#include "profiler/recorder/sources/installed_files.hpp"
#include "profiler/recorder/start/launched_run.hpp"
#include "profiler/recorder/start/preloaded_run.hpp"
#include "profiler/runs/measurement_verdict.hpp"
#include "profiler/views/report/report.hpp"

namespace callsift {
namespace {

void complain(std::string_view sentence) {
  std::cerr << "callsift: " << printable(sentence) << '\n';
}

void print_next_steps(const FinalFiles& written, const OutputFiles& files) {
  const std::string recording = shell_word(files.recording());
  std::cerr << "Next: callsift report " << recording << '\n';
  if (!written.profile.wait_objects.empty()) {
    std::cerr << "      callsift report --locks " << recording << '\n';
  }
  if (written.profile.run.sharing) {
    std::cerr << "      callsift report --sharing " << recording << '\n';
  }
  if (!written.profile.regions.empty()) {
    std::cerr << "      callsift report --regions " << recording << '\n';
  }
  if (written.is_exported) {
    std::cerr << "      kcachegrind " << shell_word(files.callgrind()) << '\n';
  }
}

/// A script would go on to read it as this run's.
std::string on_earlier_recording(const RecordSettings& settings) {
  const std::optional<std::filesystem::path> earlier = earlier_recording(settings.output);
  if (!earlier) return {};
  return fmt::format(" Nothing was recorded: '{}' is from an earlier run, and was left in place.",
                     earlier->string());
}

void start(std::optional<LaunchedRun>& run, const RecordSettings& settings, const Words& command) {
  try {
    run.emplace(settings, command);
  } catch (const UnsupportedSystem& lack) {
    complain(fmt::format("not profiling: {}{}", lack.what(), on_earlier_recording(settings)));
    become_program_or_throw(command, settings.affinity);
  }
}

void record(LaunchedRun& run, const Judge& judge, bool is_quiet) {
  run.record();
  const FinalFiles written = run.write_final_files(judge);
  if (!is_quiet) {
    print_summary(written.profile, std::cerr);
    print_next_steps(written, run.files());
    if (!run.has_ended()) std::cerr << "The program runs on, and is no longer sampled.\n";
  }
  for (const std::string& failure : written.failures) complain(failure);
}

// The program may have cleaned its folder out since the recording ended.
void deliver_again(LaunchedRun& run) {
  try {
    if (const auto move = run.deliver_again()) complain(*move);
  } catch (const std::exception& error) {
    complain(error.what());
  }
}

}  // namespace

int run_record(const Words& words) {
  RecordChoice choice;
  const Syntax syntax{
      .command = "record",
      .operands = "-- PROGRAM [ARGS...]",
      .purpose = "Runs a program and profiles it, with all its threads and children.",
      .example = "callsift record -o run -- ./solver input.txt",
      .flags = record_flags(choice),
      .stop_at_operand = true};
  const std::optional<Arguments> given = parse_arguments(syntax, words);
  if (!given) return 0;
  if (given->operands.empty()) given->refuse("name a program to run, after --");
  choice.settle();
  const auto [complaints, warnings] = apply_variables(*given, choice);
  if (!complaints.empty()) throw std::runtime_error(complaints.front());
  const RecordSettings& settings = choice.settings;
  const bool is_quiet = choice.is_quiet || cluster_rank().value_or(0) != 0;
  if (!is_quiet) std::ranges::for_each(warnings, complain);

  reserve_standard_descriptors();
  const Judge judge = judge_from_now(choice.cpus, settings.naming);
  std::optional<LaunchedRun> run;
  try {
    start(run, settings, given->operands);
  } catch (const LaunchError& error) {
    throw ExitError(error.status(), error.what() + on_earlier_recording(settings));
  }
  if (settings.paused && !is_quiet) {
    std::cerr << fmt::format("Paused. To record: callsift control {} start\n", run->pid());
  }
  // From here on, whatever fails, the program runs to its end and its status is ours.
  bool was_delivered = false;
  try {
    record(*run, judge, is_quiet);
    was_delivered = true;
  } catch (const std::exception& error) {
    const bool has_replaced = !run->files().recording().empty();
    complain(error.what() + (has_replaced ? "" : on_earlier_recording(settings)));
  }
  const bool has_outlived_recording = !run->has_ended();
  const int status = run->wait();
  if (has_outlived_recording && was_delivered) deliver_again(*run);
  if (has_outlived_recording && run->killing_signal() != 0 && !is_quiet) {
    complain(fmt::format("the program {}.", describe_killing(run->killing_signal())));
  }
  return status;
}

int run_serve_preloaded(const Words&) {
  // Nobody waits for this recorder, so it can follow a daemon unasked.
  RecordChoice choice{.settings = {.wait_children = true}};
  auto [remarks, warnings] = apply_variables({}, choice);
  for (std::string& complaint : remarks) complaint += " Going on without it.";
  if (!choice.is_quiet) remarks.insert(remarks.end(), warnings.begin(), warnings.end());
  const RecordSettings& settings = choice.settings;
  serve_preloaded_program(settings, remarks, judge_from_now(choice.cpus, settings.naming));
  return 0;
}

}  // namespace callsift

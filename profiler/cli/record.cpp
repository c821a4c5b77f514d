// `callsift record`, and the recorder that a preloaded agent starts.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <boost/algorithm/string.hpp>
#include <boost/lexical_cast/try_lexical_convert.hpp>

#include <algorithm>
#include <iostream>
#include <utility>

#include "model/costs.hpp"
#include "model/text/printable.hpp"
#include "profiler/cli/commands.hpp"
#include "profiler/cli/flags/record_flags.hpp"
#include "profiler/recorder/sources/installed_files.hpp"
#include "profiler/recorder/sources/outside/access.hpp"
#include "profiler/recorder/start/attached_run.hpp"
#include "profiler/recorder/start/launched_run.hpp"
#include "profiler/recorder/start/preloaded_run.hpp"
#include "profiler/runs/measurement_verdict.hpp"
#include "profiler/views/report/report.hpp"

namespace callsift {
namespace {

void complain(std::string_view sentence) {
  std::cerr << "callsift: " << printable(sentence) << '\n';
}

Words next_commands(const FinalFiles& written, const OutputFiles& files, bool is_verbose) {
  const Profile& profile = written.profile;
  const std::string recording = shell_word(files.recording());
  Words commands = {"callsift report " + recording};
  const auto is_lock = [](const WaitObject& object) { return !is_io(object.kind); };
  if (is_verbose && std::ranges::any_of(profile.wait_objects, is_lock)) {
    commands.push_back("callsift report --locks " + recording);
  }
  if (profile.run.sharing) commands.push_back("callsift report --sharing " + recording);
  if (!profile.regions.empty()) commands.push_back("callsift report --regions " + recording);
  if (written.is_exported) commands.push_back("kcachegrind " + shell_word(files.callgrind()));
  return commands;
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

enum class Talk : std::uint8_t { quiet, brief, verbose };

void show(FinalFiles& written, const OutputFiles& files, Talk talk, std::string_view last_line) {
  if (talk != Talk::quiet) {
    const ViewOptions options{.verbose = talk == Talk::verbose, .file = files.recording()};
    Words commands = next_commands(written, files, options.verbose);
    print_summary(std::move(written.profile), options, std::move(commands), std::cerr);
    std::cerr << last_line;
  }
  for (const std::string& failure : written.failures) complain(failure);
}

void record(LaunchedRun& run, const Judge& judge, Talk talk) {
  run.record();
  FinalFiles written = run.write_final_files(judge);
  show(written, run.files(), talk,
       run.has_ended() ? "" : "The program runs on, and is no longer sampled.\n");
}

struct Targets {
  std::vector<pid_t> ids;
  bool with_children = false;
};

int record_running(const RecordSettings& settings, const Targets& targets, Talk talk) {
  AttachedRun run(settings, targets.ids, targets.with_children);
  const Judge judge = judge_from_now({}, settings.naming, run.pids());
  if (talk != Talk::quiet) {
    std::cerr << fmt::format(
        "Sampling {} {}{}. Ctrl-C writes the profile.\n",
        run.pids().size() == 1 ? "process" : "processes", fmt::join(run.pids(), ", "),
        settings.duration ? " for " + time_text(to_microseconds(settings.duration->count())) : "");
  }
  run.record();
  FinalFiles written = run.write_final_files(judge);
  show(written, run.files(), talk, "");
  return written.failures.empty() ? 0 : 1;
}

Flags target_flags(Targets& targets) {
  const auto add = [&ids = targets.ids](const std::string& list) {
    Words numbers;
    boost::split(numbers, boost::trim_copy(list), boost::is_any_of(", \n"),
                 boost::token_compress_on);
    for (const std::string& number : numbers) {
      pid_t& id = ids.emplace_back();
      if (!boost::conversion::try_lexical_convert(number, id) || id <= 0) {
        throw std::runtime_error(
            fmt::format("-p is '{}', but must be the numbers of processes, such as 4711 or "
                        "4711,4712. `pgrep NAME` finds them.",
                        list));
      }
    }
  };
  return {{"pid,p", "PID,...",
           "sample these running processes until they end, --duration or Ctrl-C", with_each(add)},
          {"with-children", "", "with -p, also the descendants that they already have",
           sets(targets.with_children)}};
}

/// Refuses what cannot be done without the agent, or on this system.
void check_outside(const Arguments& given, const RecordSettings& settings, bool is_attached) {
  const char* flag = is_attached ? "-p" : settings.kernel ? "--kernel" : "--from-outside";
  if (settings.sharing)
    given.refuse(fmt::format(
        "--sharing needs the agent inside the program, and so does not go with {}", flag));
  if (is_attached && settings.paused)
    given.refuse("--paused does not go with -p: attach when it is time, or use --delay");
  if (is_attached && settings.affinity)
    given.refuse("--cpu does not go with -p, which changes nothing in a process: use taskset");
  if (const std::optional<std::string>& why = perf_refusal()) {
    throw std::runtime_error(fmt::format("{} cannot be used here: {}.", flag, *why));
  }
  if (const auto why = settings.kernel ? kernel_refusal() : std::nullopt) {
    throw std::runtime_error(
        fmt::format("--kernel is not allowed: {}. Without it, `report --metric kernel` still shows "
                    "how much time the kernel took.",
                    *why));
  }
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
  Targets targets;
  const std::vector<pid_t>& running = targets.ids;
  const Syntax syntax{
      .command = "record",
      .operands = "-- PROGRAM [ARGS...] | -p PID",
      .purpose =
          "Runs a program and profiles it, with all its threads and children. With -p, profiles\n"
          "a process that is already running, which notices nothing.",
      .example = "callsift record -o run -- ./solver input.txt",
      .flags = joined(target_flags(targets), record_flags(choice)),
      .stop_at_operand = true};
  const std::optional<Arguments> given = parse_arguments(syntax, words);
  if (!given) return 0;
  if (given->operands.empty() && running.empty())
    given->refuse("name a program to run, after --, or a running process with -p");
  if (!given->operands.empty() && !running.empty()) {
    given->refuse(
        fmt::format("-p samples a process that is running, so '{}' cannot be run too. Give one or "
                    "the other; for a time, use --duration",
                    given->operands.front()));
  }
  if (targets.with_children && running.empty())
    given->refuse(
        "--with-children goes with -p. A program that `record` starts has all its children "
        "followed");
  choice.settle();
  const auto [complaints, warnings] = apply_variables(*given, choice);
  if (!complaints.empty()) throw std::runtime_error(complaints.front());
  choice.settings.from_outside |= choice.settings.kernel || !running.empty();
  const RecordSettings& settings = choice.settings;
  const bool is_quiet = choice.is_quiet || cluster_rank().value_or(0) != 0;
  const Talk talk = is_quiet ? Talk::quiet : choice.is_verbose ? Talk::verbose : Talk::brief;
  if (!is_quiet) std::ranges::for_each(warnings, complain);

  reserve_standard_descriptors();
  if (settings.from_outside) check_outside(*given, settings, !running.empty());
  if (!running.empty()) return record_running(settings, targets, talk);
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
    record(*run, judge, talk);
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
  if (std::exchange(choice.settings.kernel, false) || choice.settings.from_outside) {
    remarks.emplace_back(
        "CALLSIFT_KERNEL and CALLSIFT_FROM_OUTSIDE work only with `callsift record`.");
  }
  for (std::string& complaint : remarks) complaint += " Going on without it.";
  if (!choice.is_quiet) remarks.insert(remarks.end(), warnings.begin(), warnings.end());
  const RecordSettings& settings = choice.settings;
  serve_preloaded_program(settings, remarks, judge_from_now(choice.cpus, settings.naming));
  return 0;
}

}  // namespace callsift

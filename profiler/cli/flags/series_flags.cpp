#include "profiler/cli/flags/series_flags.hpp"

#include <fmt/format.h>
#include <unistd.h>
#include <wordexp.h>

#include <boost/algorithm/string.hpp>
#include <filesystem>

namespace callsift {
namespace {

void require_repeatable_input(const std::string& path) {
  if (::access(path.c_str(), R_OK) != 0)
    throw_errno(fmt::format("--input: cannot read '{}'", path));
  if (std::filesystem::is_regular_file(path) || std::filesystem::is_character_file(path)) return;
  throw std::runtime_error(fmt::format(
      "--input: '{}' is not a file, so it cannot be read again for each run. Save it to one.",
      path));
}

Words command_from_line(std::string_view flag, const std::string& line) {
  wordexp_t expanded{};
  const int error = ::wordexp(line.c_str(), &expanded, WRDE_NOCMD);
  if (error == WRDE_BADCHAR || error == WRDE_CMDSUB) return {"sh", "-c", line};
  Words words;
  if (error == 0) {
    words.assign(expanded.we_wordv, expanded.we_wordv + expanded.we_wordc);
    ::wordfree(&expanded);
  }
  if (words.empty()) {
    throw std::runtime_error(fmt::format("--{} takes a command, not '{}'.", flag, line));
  }
  if (words.front().find('=') < words.front().find('/')) return {"sh", "-c", line};
  locate_program(words.front());
  return words;
}

}  // namespace

Flags each_run_flags(SeriesPlan& plan) {
  constexpr Range kAnyCount{Dimension::count, 0, 1e6,
                            "--{} takes a number from 0 to 1000000, not '{}'.", true};
  return {
      {"warmup", "N", "first make N runs of each kind that are not timed; the default is 1",
       into(plan.warmup, kAnyCount)},
      {"prepare", "COMMAND", "run this shell command, untimed, before every run",
       into(plan.prepare)},
      {"input", "FILE", "give every run this file as its standard input, which is otherwise empty",
       with_last(
           [&plan](const std::string& path) { require_repeatable_input(plan.input = path); })},
      cpu_flag(plan.cpus)};
}

Flags series_flags(SeriesPlan& plan, OutputForm& form) {
  const Flag runs{
      "runs", "N",
      fmt::format("time N runs of each kind; the default is {}, and an interval needs {}",
                  plan.runs, kRunsForInterval),
      into(plan.runs, kSomeCount)};
  return joined(Flags{runs}, each_run_flags(plan),
                Flags{json_flag(form, "print JSON, with times in seconds")});
}

Words chosen_program(const Arguments& arguments) {
  if (arguments.operands.empty()) arguments.refuse("name a program to run");
  locate_program(arguments.operands.front());
  return arguments.operands;
}

Target into_command(Words& command, const std::string& flag) {
  return with_last(
      [&command, flag](const std::string& line) { command = command_from_line(flag, line); });
}

Words split_at_commas(const std::string& text) {
  Words parts;
  return boost::split(parts, text, boost::is_any_of(","));
}

void run_or_exit(const std::function<void()>& runs, int status) {
  try {
    runs();
  } catch (const RunFailure& failure) {
    throw ExitError(status, failure.what());
  }
}

}  // namespace callsift

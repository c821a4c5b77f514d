#include "profiler/cli/series_flags.hpp"

#include <fmt/format.h>
#include <wordexp.h>

#include <charconv>
#include <filesystem>

#include "profiler/analysis/intervals.hpp"
#include "profiler/cli/record_variables.hpp"
#include "profiler/recorder/settings.hpp"

namespace callsift {
namespace {

constexpr unsigned kLargestCount = 1'000'000;

void require_repeatable_input(const std::string& path) {
  if (::access(path.c_str(), R_OK) != 0)
    throw_errno(fmt::format("--input: cannot read '{}'", path));
  if (std::filesystem::is_regular_file(path) || std::filesystem::is_character_file(path)) return;
  throw std::runtime_error(fmt::format(
      "--input: '{}' is not a file, so it cannot be read again for each run. Save it to one.",
      path));
}

}  // namespace

Flag cpu_flag() { return {"cpu", "LIST", "run the program only on these CPUs, as in 1 or 0,2-3"}; }

CpuList chosen_cpus(const Arguments& arguments) {
  const std::optional<std::string> list = arguments.value("cpu");
  return list ? parse_cpu_list(*list) : CpuList();
}

Flag frequency_flag() {
  return {"frequency,F", "HZ",
          "samples for each second of CPU time, 1 to 10000 (default: the kernel's tick)"};
}

std::vector<std::string> flags_for_record(const Arguments& arguments) {
  std::vector<std::string> words;
  unset_variables_that_change_a_run();
  if (const std::optional<std::string> rate = arguments.value("frequency")) {
    parse_frequency("the frequency (-F)", *rate);
    words.push_back("--frequency=" + *rate);
  } else if (const char* text = std::getenv("CALLSIFT_FREQUENCY"); text && *text != '\0') {
    parse_frequency("CALLSIFT_FREQUENCY", text);
  }
  if (const auto cpus = arguments.value("cpu")) words.push_back("--cpu=" + *cpus);
  return words;
}

std::vector<Flag> each_run_flags() {
  return {
      {"warmup", "N", "first make N runs of each kind that are not timed; the default is 1"},
      {"prepare", "COMMAND", "run this shell command, untimed, before every run"},
      {"input", "FILE", "give every run this file as its standard input, which is otherwise empty"},
      cpu_flag()};
}

std::vector<Flag> with_series_flags(std::vector<Flag> own, unsigned default_runs) {
  own.push_back(
      {"runs", "N",
       fmt::format("time N runs of each kind; the default is {}, and an interval needs {}",
                   default_runs, kRunsForInterval)});
  for (Flag& flag : each_run_flags()) own.push_back(std::move(flag));
  own.push_back({"json", "", "print JSON, with times in seconds"});
  return own;
}

SeriesPlan chosen_plan(const Syntax& syntax, const Arguments& arguments, unsigned default_runs) {
  SeriesPlan plan{.runs = default_runs,
                  .prepare = arguments.value("prepare").value_or(""),
                  .cpus = chosen_cpus(arguments)};
  if (const auto given = arguments.value("runs"))
    plan.runs = parse_count(syntax, "runs", *given, 1);
  if (const auto given = arguments.value("warmup")) {
    plan.warmup = parse_count(syntax, "warmup", *given, 0);
  }
  if (const auto given = arguments.value("input")) {
    require_repeatable_input(*given);
    plan.input = *given;
  }
  return plan;
}

std::vector<std::string> chosen_program(const Syntax& syntax, const Arguments& arguments) {
  if (arguments.operands.empty()) throw_usage_error(syntax.command, "name a program to run");
  locate_program(arguments.operands.front());
  return arguments.operands;
}

std::vector<std::string> command_from_line(const Syntax& syntax, std::string_view flag,
                                           const std::string& line) {
  wordexp_t expanded{};
  const int error = ::wordexp(line.c_str(), &expanded, WRDE_NOCMD);
  if (error == WRDE_BADCHAR || error == WRDE_CMDSUB) return {"sh", "-c", line};
  std::vector<std::string> words;
  if (error == 0) {
    words.assign(expanded.we_wordv, expanded.we_wordv + expanded.we_wordc);
    ::wordfree(&expanded);
  }
  if (words.empty()) {
    throw_usage_error(syntax.command, fmt::format("--{} takes a command, not '{}'", flag, line));
  }
  if (words.front().find('=') < words.front().find('/')) return {"sh", "-c", line};
  locate_program(words.front());
  return words;
}

unsigned parse_count(const Syntax& syntax, std::string_view flag, std::string_view text,
                     unsigned least) {
  unsigned count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (error != std::errc() || end != text.end() || count < least || count > kLargestCount) {
    throw_usage_error(syntax.command, fmt::format("--{} takes a number from {} to {}, not '{}'",
                                                  flag, least, kLargestCount, text));
  }
  return count;
}

std::vector<std::string> split_at_commas(std::string_view text) {
  std::vector<std::string> parts(1);
  for (const char byte : text) {
    if (byte == ',') {
      parts.emplace_back();
    } else {
      parts.back() += byte;
    }
  }
  return parts;
}

}  // namespace callsift

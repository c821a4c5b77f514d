#include "profiler/cli/record_flags.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <regex>

#include "profiler/cli/flags/pattern_trial.hpp"
#include "profiler/cli/series_flags.hpp"

namespace callsift {
namespace {

std::function<bool(const std::string&)> name_matcher(const std::string& pattern) {
  require_manageable_pattern("only",
                             [&] { std::regex_search("a_programs_name", std::regex(pattern)); });
  try {
    return [regex = std::regex(pattern)](const std::string& name) {
      return std::regex_search(name, regex);
    };
  } catch (const std::regex_error& error) {
    throw std::runtime_error(fmt::format("--only is '{}', which is not a regular expression: {}",
                                         pattern, error.what()));
  }
}

}  // namespace

std::vector<Flag> naming_flags() {
  return {{"debug-dir", "DIR", "look for debug files here first; may be repeated"},
          {"source-map", "FROM=TO", "sources that were built under FROM are now under TO"},
          {"debuginfod", "", "fetch missing debug files from the servers in DEBUGINFOD_URLS"}};
}

symbolizer::Options chosen_naming(const Arguments& arguments) {
  symbolizer::Options options{.debuginfod = arguments.has("debuginfod")};
  for (const auto& [name, value] : arguments.flags) {
    if (name == "debug-dir") {
      if (std::error_code error; !std::filesystem::is_directory(value, error)) {
        throw std::runtime_error(fmt::format("--debug-dir is '{}', which is not a folder.", value));
      }
      options.debug_folders.push_back(value);
    } else if (name == "source-map") {
      const std::size_t sign = value.find('=');
      if (sign == std::string::npos) {
        throw std::runtime_error(fmt::format(
            "--source-map is '{}', but must be FROM=TO, such as /build/src=/home/me/src.", value));
      }
      options.source_map.push_back({value.substr(0, sign), value.substr(sign + 1)});
    }
  }
  return options;
}

std::vector<Flag> record_flags() {
  std::vector<Flag> flags{
      {"output,o", "STEM",
       "write STEM.callsift and STEM.callgrind; %r is the MPI rank, %a the task of a job array, "
       "%h the host, %p the process"},
      frequency_flag(),
      {"stacks", "", "record each sample's callers (the default)"},
      {"no-stacks", "", "record only the function that was running"},
      {"switches", "", "also record waits, locks and context switches"},
      {"no-switches", "", "record CPU time only (the default)"},
      {"sharing", "", "also keep registers, for `report --sharing`; the default rate becomes 1000"},
      {"no-sharing", "", "keep no registers (the default)"},
      {"delay", "TIME", "start recording after this long, such as 10s or 500ms"},
      {"duration", "TIME", "write the profile after recording this long; the program runs on"},
      {"paused", "", "record nothing until `callsift control PID start`"},
      {"max-size", "SIZE", "stop before the recording grows past this, such as 100M"},
      {"only", "REGEX", "sample only the processes whose name matches"},
      {"wait-children", "", "go on until the program's last descendant has ended"},
      cpu_flag(),
      {"no-export", "", "write the recording alone, without the callgrind file"},
      {"quiet,q", "", "print nothing but failures"}};
  for (Flag& flag : naming_flags()) flags.push_back(std::move(flag));
  return flags;
}

RecordSettings chosen_settings(const Arguments& arguments) {
  RecordSettings settings{.exports = arguments.toggle("export").value_or(true),
                          .paused = arguments.has("paused"),
                          .wait_children = arguments.has("wait-children"),
                          .naming = chosen_naming(arguments),
                          .affinity = affinity_of(chosen_cpus(arguments))};
  settings.output = arguments.value("output").value_or(settings.output);
  settings.stacks = arguments.toggle("stacks").value_or(settings.stacks);
  settings.switches = arguments.toggle("switches").value_or(settings.switches);
  settings.sharing = arguments.toggle("sharing").value_or(settings.sharing);
  if (const auto text = arguments.value("frequency")) {
    settings.frequency_hz = parse_frequency("the frequency (-F)", *text);
  }
  if (const auto text = arguments.value("delay")) settings.delay = parse_duration("--delay", *text);
  if (const auto text = arguments.value("duration")) {
    settings.duration = parse_duration("--duration", *text);
    if (settings.duration->count() == 0) throw_usage_error("record", "--duration must be above 0");
  }
  if (const auto text = arguments.value("max-size")) {
    settings.max_size = parse_size("--max-size", *text);
  }
  if (const auto text = arguments.value("only")) settings.selects_process = name_matcher(*text);
  if (settings.paused && arguments.has("delay")) {
    throw_usage_error("record", "--paused and --delay each say when to start: choose one");
  }
  return settings;
}

}  // namespace callsift

#include "profiler/cli/flags/record_flags.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "profiler/cli/flags/output_flags.hpp"
#include "profiler/cli/flags/pattern_trial.hpp"

namespace callsift {

void RecordChoice::settle() {
  const Arguments record{"record"};
  if (settings.duration && settings.duration->count() == 0) {
    record.refuse("--duration must be above 0");
  }
  if (settings.paused && delay) {
    record.refuse("--paused and --delay each say when to start: choose one");
  }
  settings.delay = delay.value_or(settings.delay);
  settings.affinity = affinity_of(cpus);
}

Flag frequency_flag(std::uint32_t& frequency_hz) {
  return {"frequency,F", "HZ",
          "samples for each second of CPU time, 1 to 10000 (default: the kernel's tick)",
          into(frequency_hz, kRate)};
}

Flag cpu_flag(CpuList& cpus) {
  return {"cpu", "LIST", "run the program only on these CPUs, as in 1 or 0,2-3",
          with_last([&cpus](const std::string& list) { cpus = parse_cpu_list(list); })};
}

Flags naming_flags(symbolizer::Options& options) {
  const auto add_folder = [&options](const std::string& value) {
    if (std::error_code error; !std::filesystem::is_directory(value, error)) {
      throw std::runtime_error(fmt::format("--debug-dir is '{}', which is not a folder.", value));
    }
    options.debug_folders.push_back(value);
  };
  const auto add_mapping = [&options](const std::string& value) {
    const std::size_t sign = value.find('=');
    if (sign == std::string::npos) {
      throw std::runtime_error(fmt::format(
          "--source-map is '{}', but must be FROM=TO, such as /build/src=/home/me/src.", value));
    }
    options.source_map.push_back({value.substr(0, sign), value.substr(sign + 1)});
  };
  return {{"debug-dir", "DIR", "look for debug files here first; may be repeated",
           with_each(add_folder)},
          {"source-map", "FROM=TO", "sources that were built under FROM are now under TO",
           with_each(add_mapping)},
          {"debuginfod", "", "fetch missing debug files from the servers in DEBUGINFOD_URLS",
           sets(options.debuginfod)}};
}

Flags record_flags(RecordChoice& choice) {
  RecordSettings& settings = choice.settings;
  const auto select = [&settings](const std::string& expression) {
    settings.selects_process = checked_pattern("only", expression, PatternTies::perl);
  };
  const Flags flags{
      {"output,o", "STEM",
       "write STEM.callsift and STEM.callgrind; %r is the MPI rank, %a the task of a job array, %h "
       "the host, %p the process",
       into(settings.output)},
      frequency_flag(settings.frequency_hz),
      {"stacks", "", "record each sample's callers (the default)", sets(settings.stacks)},
      {"no-stacks", "", "record only the function that was running", sets(settings.stacks, false)},
      {"switches", "", "also record waits, locks and context switches", sets(settings.switches)},
      {"no-switches", "", "record CPU time only (the default)", sets(settings.switches, false)},
      {"sharing", "", "also keep registers, for `report --sharing`; the default rate becomes 1000",
       sets(settings.sharing)},
      {"no-sharing", "", "keep no registers (the default)", sets(settings.sharing, false)},
      {"from-outside", "", "sample by the kernel's perf clocks alone, with nothing in the program",
       sets(settings.from_outside)},
      {"kernel", "", "also record the kernel's frames, from outside; needs privileges",
       sets(settings.kernel)},
      {"delay", "TIME", "start recording after this long, such as 10s or 500ms",
       into(choice.delay, kDuration)},
      {"duration", "TIME", "write the profile after recording this long; the program runs on",
       into(settings.duration, kDuration)},
      {"paused", "", "record nothing until `callsift control PID start`", sets(settings.paused)},
      {"max-size", "SIZE", "stop before the recording grows past this, such as 100M",
       into(settings.max_size, kFileSize)},
      {"only", "REGEX", "sample only the processes whose name matches", with_last(select)},
      {"wait-children", "", "go on until the program's last descendant has ended",
       sets(settings.wait_children)},
      cpu_flag(choice.cpus),
      {"no-export", "", "write the recording alone, without the callgrind file",
       sets(settings.exports, false)},
      {"quiet,q", "", "print nothing but failures", sets(choice.is_quiet)},
      verbose_flag(choice.is_verbose)};
  return joined(flags, naming_flags(settings.naming));
}

}  // namespace callsift

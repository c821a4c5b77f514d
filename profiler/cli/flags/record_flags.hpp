// The flags that say what to record and where names come from, and the CALLSIFT_ variables, each of
// which stands for the flag of `record` that has the same name.
#pragma once

#include "profiler/cli/flags/arguments.hpp"
#include "profiler/os/cpu_list.hpp"
#include "profiler/recorder/settings.hpp"

namespace callsift {

inline constexpr Range kRate{Dimension::rate, 1, 10'000,
                             "the frequency (-F) is '{1}', but must be a rate from 1 to 10000 Hz, "
                             "such as 1000, 1k or 1kHz."};
inline constexpr Range kDuration{
    Dimension::time, 0, 365 * 86'400e9,
    "--{} is '{}', but must be a time of up to a year, such as 30 (seconds), 500ms, 5m or 1h."};
inline constexpr Range kFileSize{
    Dimension::size, 4000, 0x1p60,
    "--{} is '{}', but must be a size of at least 4k, such as 500k, 100M or 2G."};

struct RecordChoice {
  RecordSettings settings;
  CpuList cpus;
  std::optional<std::chrono::nanoseconds> delay;
  bool is_quiet = false;
  bool is_verbose = false;

  /// Completes the settings. Throws if they contradict each other.
  void settle();
};

Flags record_flags(RecordChoice& choice);
Flags naming_flags(symbolizer::Options& options);
Flag frequency_flag(std::uint32_t& frequency_hz);
Flag cpu_flag(CpuList& cpus);

struct VariableRemarks {
  Words complaints;  // a sentence for each value that makes no sense, and is left out
  Words warnings;    // and for each variable that stands for no flag
};

/// Adds what the environment asks for. A flag that is `given` overrides its variable.
VariableRemarks apply_variables(const Arguments& given, RecordChoice& choice);

/// The words that hand a rate and CPUs on to `record`, for commands that compare whole runs. Unsets
/// the variables that would make it take only a part of a run, or run it elsewhere.
Words flags_for_record(std::uint32_t frequency_hz, const CpuList& cpus);

}  // namespace callsift

// Tells the user why a process's generated code lacks names or callers, and which flags mend that.
#pragma once

#include "model/profile.hpp"
#include "profiler/recorder/process/jit/perf_map_file.hpp"

namespace callsift {

enum class Runtime : std::uint8_t { other, jvm, node };

/// By what the living process has mapped, whatever it calls itself.
Runtime runtime_of(pid_t pid);

struct JitOutcome {
  const Process& process;
  Runtime runtime;
  std::string map_path;
  const PerfMapFile::Reading& reading;
  bool has_many_dead_ends;
};

std::vector<std::string> advice_on(const JitOutcome& outcome);

}  // namespace callsift

#include "profiler/recorder/process/jit/advice.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/text/printable.hpp"
#include "profiler/os/proc_files.hpp"

namespace callsift {
namespace {

constexpr std::string_view kFramePointerFlag = "-XX:+PreserveFramePointer";
constexpr std::string_view kNodeFlag = "--perf-basic-prof";
constexpr std::string_view kDumpFlag = "-XX:+DumpPerfMapAtExit";

bool was_given(const Process& process, std::string_view flag) {
  return std::ranges::count(process.command, flag) != 0;
}

std::string way_to_names(const JitOutcome& outcome) {
  const bool was_asked_for_map =
      was_given(outcome.process, outcome.runtime == Runtime::node ? kNodeFlag : kDumpFlag);
  if (was_asked_for_map && (outcome.runtime == Runtime::node || !outcome.reading.refusal.empty())) {
    return fmt::format("It needs to be able to write {} anew.", outcome.map_path);
  }
  if (outcome.runtime == Runtime::node) return fmt::format("Run node with {}.", kNodeFlag);
  if (outcome.runtime == Runtime::other) {
    return fmt::format("See whether it has an option to write {}.", outcome.map_path);
  }
  if (was_asked_for_map) {
    return "The JVM writes the names only as it exits in good order. To have them sooner, run "
           "`jcmd PID Compiler.perfmap` before the recording ends.";
  }
  return fmt::format("Run java with -XX:+UnlockDiagnosticVMOptions {}.", kDumpFlag);
}

}  // namespace

Runtime runtime_of(pid_t pid) {
  for (const MapsLine& line : read_maps({pid, pid})) {
    const std::string_view name = base_name(line.path);
    if (name == "libjvm.so") return Runtime::jvm;
    if (name == "node" || name == "nodejs" || name.starts_with("libnode.so")) return Runtime::node;
  }
  return Runtime::other;
}

std::vector<std::string> advice_on(const JitOutcome& outcome) {
  const std::string& name = outcome.process.name;
  const auto& [map, refusal] = outcome.reading;
  std::vector<std::string> advice;
  if (!refusal.empty()) {
    // In /tmp, only its owner can remove it.
    const bool is_anothers = refusal.ends_with("another user");
    advice.push_back(fmt::format("'{}' {}, so it was not used. {}", outcome.map_path, refusal,
                                 is_anothers ? "Record again: the next run has another PID."
                                             : "Remove it, and record again."));
  } else if (map.bad_lines() != 0) {
    advice.push_back(fmt::format(
        "Line {} of '{}'{} was left out: a whole line is START SIZE NAME, with hexadecimal "
        "numbers, and a line break.",
        map.first_bad_line(), outcome.map_path,
        map.bad_lines() > 1 ? fmt::format(", like {} more,", map.bad_lines() - 1) : ""));
  }
  if (map.empty() && (refusal.empty() || outcome.runtime != Runtime::other)) {
    advice.push_back(fmt::format("Code that '{}' made at run time has no names. {}", name,
                                 way_to_names(outcome)));
  }
  // The flag may also have come from a file or a variable, so its absence alone proves nothing.
  if (outcome.runtime == Runtime::jvm && outcome.has_many_dead_ends &&
      !was_given(outcome.process, kFramePointerFlag)) {
    advice.push_back(fmt::format("Stacks of '{}' end in compiled Java code. Run java with {}.",
                                 name, kFramePointerFlag));
  }
  return advice;
}

}  // namespace callsift

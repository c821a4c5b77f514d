// Follows the code that one process makes at run time, and at its end enters that code's names and
// bytes in the recording.
#pragma once

#include "profiler/recorder/process/jit/code_copy.hpp"
#include "profiler/recorder/process/jit/code_ranges.hpp"
#include "profiler/recorder/process/jit/perf_map.hpp"
#include "profiler/recorder/sink/journal.hpp"

namespace callsift {

enum class Runtime : std::uint8_t { other, jvm, old_jvm, node, erlang, luajit };

class JitWatch {
 public:
  JitWatch(Journal& journal, pid_t pid, pid_t own_pid)
      : journal_(journal), pid_(pid), file_(pid, own_pid), ranges_(pid) {}

  CodeRanges& ranges() { return ranges_; }

  /// The process was running before we came.
  void trust_earlier_names() { file_.trust_earlier_lines(); }
  /// It began then, and may have written names before we came.
  void trust_names_since(std::uint64_t start_ns) { file_.trust_lines_since(start_ns); }

  /// For an address in no module.
  LocationId location(LocationKind kind, std::uint64_t address);
  /// Once, after the first of those: an address in the file of the runtime that makes the code.
  std::uint64_t take_runtimes_address() { return std::exchange(in_runtime_, 0); }
  /// Where else the code at such an address is mapped, if it is a file's.
  std::optional<std::uint64_t> original_of(std::uint64_t address) {
    ranges_.saw_code_at(address);
    return ranges_.original_of(address);
  }
  void saw_walk(StackEnd end);

  /// After each batch of samples.
  void end_round();
  /// Looks for code that has been replaced.
  void checkpoint(std::uint64_t now_ns);
  /// Acts only the first time.
  void finish(const Process& process);

 private:
  struct Place {
    LocationId location = kNone;
    CodeSighting sighting;
    std::string seen;
  };

  void enter_functions(const PerfMap& map, const CodeCopy& copy);
  /// Tells the user why the code lacks names or callers, and which flags mend that.
  void advise(const Process& process, const PerfMapFile::Reading& reading);

  Journal& journal_;
  pid_t pid_;
  PerfMapFile file_;
  CodeRanges ranges_;
  ModuleId module_ = kNone;
  std::optional<CodeCopy> copy_;  // from the first location until the end
  std::map<std::pair<std::uint64_t, LocationKind>, Place> places_;
  std::vector<Place> replaced_;
  std::optional<std::uint64_t> file_size_;  // in this round
  bool had_no_map_ = false;                 // in the last round that asked
  std::uint64_t check_due_ns_ = 0;
  std::uint64_t walks_ = 0;
  std::uint64_t dead_ends_ = 0;
  Runtime runtime_ = Runtime::other;
  std::uint64_t in_runtime_ = 0;
  bool has_virtual_threads_ = false;
};

}  // namespace callsift

// The latest readings of one thread's Python frames. Those lie on the heap, and no sample brings
// them, so they are read at other moments of the thread's work.
#pragma once

#include <deque>
#include <vector>

#include "profiler/recorder/process/python/remote_python.hpp"
#include "profiler/recorder/sources/outside/stacks/script_clues.hpp"
#include "profiler/recorder/sources/outside/stacks/work_check.hpp"

namespace callsift {

struct ScriptReading {
  std::uint64_t time_ns = 0;
  ScriptStack script;
  StackWords native;       // if the script stood still
  std::uint32_t uses = 0;  // by samples whose callers might have been others
};

class ScriptReadings {
 public:
  /// A sample has come, which will want its frames.
  void expect(const ScriptClues& clues, std::uint64_t time_ns);
  bool is_wanted(std::uint64_t now_ns) const;
  /// Adds nothing unless the thread is at work.
  void read(RemotePython& python, Task task);
  /// Whether the readings that follow a sample of that time have been made, or never will be.
  bool has_passed(std::uint64_t time_ns, std::uint64_t now_ns) const;
  /// No sample before that time will want any.
  void forget_before(std::uint64_t time_ns);

  /// All that are near enough, from the nearest outwards.
  std::vector<ScriptReading*> around(std::uint64_t time_ns);

 private:
  std::deque<ScriptReading> readings_;
  std::uint64_t expected_ns_ = 0;
  unwinder::CodeRange window_;  // of the native stack, which is read too
  WorkCheck work_;
};

}  // namespace callsift

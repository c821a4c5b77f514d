// Tells a process's agent where its generated code lies. A signal handler cannot read the memory
// map, and without it could not tell a return address into that code from any other number.
#pragma once

#include "profiler/os/proc_files.hpp"
#include "profiler/protocol/shared_memory.hpp"

namespace callsift {

class CodeRanges {
 public:
  CodeRanges(pid_t pid, protocol::GeneratedCode& table) : pid_(pid), table_(table) {}

  /// A thread was running here, in no module.
  void saw_code_at(std::uint64_t address);
  /// A walk stopped for want of unwind data, which a range not yet published would explain.
  void saw_dead_end() { is_wanted_ = true; }
  /// Reads the map again, if there is cause and that has not been done too lately.
  void update();

  /// V8 runs its built-in functions from a second mapping of its own file. For an address in such a
  /// mapping, this gives the one that the loader chose.
  std::optional<std::uint64_t> original_of(std::uint64_t address) const;

 private:
  pid_t pid_;
  protocol::GeneratedCode& table_;
  std::vector<MapsLine> file_code_;
  bool is_wanted_ = false;
  std::uint64_t due_ns_ = 0;
};

}  // namespace callsift

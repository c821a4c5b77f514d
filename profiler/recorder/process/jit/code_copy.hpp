// A copy of the pages of a process's generated code that samples fell in, since the process is gone
// by the time that their names are known.
#pragma once

#include <map>
#include <string>

#include "profiler/os/descriptor_budget.hpp"

namespace callsift {

class CodeCopy {
 public:
  explicit CodeCopy(pid_t pid) : memory_({pid, pid}, "mem", Worth::watches_process) {}

  /// The few bytes round the address as they are now, or none. Copies the pages near it.
  std::string look_at(std::uint64_t address);
  /// Copies each page again. One that can no longer be read keeps its last content.
  void refresh();
  /// Whether other code has replaced what `look_at` gave. A patched call or constant is not that.
  bool is_replaced(std::uint64_t address, std::string_view seen) const;

  /// As many of these bytes as were copied, up to the first gap.
  std::string bytes(std::uint64_t address, std::uint64_t size) const;

 private:
  std::string read(std::uint64_t address, std::size_t size) const;

  TaskFile memory_;
  std::map<std::uint64_t, std::string> pages_;
};

}  // namespace callsift

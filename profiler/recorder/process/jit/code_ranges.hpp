// Finds where a process's generated code lies. An unwinder could not otherwise tell a return
// address into that code from any other number.
#pragma once

#include <functional>
#include <span>

#include "profiler/os/proc_files.hpp"
#include "profiler/recorder/process/jit/remote_runtime.hpp"

namespace callsift {

bool holds_generated_code(const MapsLine& line);

class CodeRanges {
 public:
  using Range = std::pair<std::uint64_t, std::uint64_t>;  // begin and end
  static constexpr std::size_t kMostRanges = 256;

  explicit CodeRanges(pid_t pid) : pid_(pid), runtime_(pid) {}

  /// For an unwinder that cannot ask, as in the program's signal handler.
  void publish_to(std::function<void(std::span<const Range>)> take) { publish_ = std::move(take); }
  bool empty() const { return ranges_.empty(); }
  bool contains(std::uint64_t address) const;

  RemoteRuntime& runtime() { return runtime_; }

  /// A thread was running here, in no module.
  void saw_code_at(std::uint64_t address);
  /// A walk stopped for want of unwind data, which a range not yet known would explain.
  void saw_dead_end() { is_wanted_ = true; }
  /// Reads the map again, if there is cause and that has not been done too lately.
  void update();

  /// V8 runs its built-in functions from a second mapping of its own file. For an address in such a
  /// mapping, this gives the one that the loader chose.
  std::optional<std::uint64_t> original_of(std::uint64_t address) const;

 private:
  pid_t pid_;
  RemoteRuntime runtime_;
  std::vector<Range> ranges_;
  std::function<void(std::span<const Range>)> publish_;
  std::vector<MapsLine> file_code_;
  bool is_wanted_ = false;
  std::uint64_t due_ns_ = 0;
};

}  // namespace callsift

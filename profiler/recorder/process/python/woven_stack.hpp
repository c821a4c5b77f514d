// A thread's latest native and Python stacks, which change apart, and the one stack that they make.
#pragma once

#include <span>
#include <vector>

#include "profiler/recorder/process/python/python_process.hpp"
#include "profiler/recorder/sink/stack_path.hpp"

namespace callsift {

/// All its stacks are outermost first.
class WovenStack {
 public:
  explicit WovenStack(PythonProcess& process) : process_(process) {}

  std::size_t native_depth() const { return native_.size(); }
  void keep_native(std::size_t depth);
  void push_native(unwinder::Frame frame, const MappedModule* module, LocationId location);

  /// Functions are given by their identities, which the process knows.
  void change_python(std::size_t kept, std::span<const cpython::Frame> added, bool is_cut);

  /// Makes `path` that stack, and returns why it ends. `end` is the native stack's. The offsets of
  /// evaluations count from the frame after those whose `outer_stack_pointers` are given, and the
  /// evaluations that have none are looked for among those.
  StackEnd weave_into(StackPath& path, StackEnd end,
                      std::span<const std::uint64_t> outer_stack_pointers);

 private:
  PythonProcess& process_;
  std::vector<cpython::Native> native_;
  std::vector<LocationId> native_locations_;
  std::vector<cpython::Frame> python_;
  std::vector<LocationId> python_locations_;
  bool python_is_cut_ = false;
  std::vector<LocationId> woven_;  // as `path` has it
};

}  // namespace callsift

// Turns one process's runtime addresses into the recording's locations and wait objects.
#pragma once

#include <deque>
#include <optional>
#include <span>

#include "profiler/recorder/process/jit/jit_watch.hpp"
#include "profiler/recorder/sink/sink.hpp"
#include "unwinder/frame.hpp"

namespace callsift {

struct MappedModule {
  std::uint64_t bias = 0;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  MappedFile* file = nullptr;  // null for the agent, whose frames are never shown
  bool is_recorded = false;
  bool is_vdso = false;
};

class AddressSpace {
 public:
  /// Enters the process in the recording. `own_pid` is its number in its own PID namespace.
  AddressSpace(Sink& sink, Process process, pid_t own_pid);

  ProcessId id() const { return id_; }
  pid_t pid() const { return static_cast<pid_t>(process_.pid); }
  const Process& process() const { return process_; }
  JitWatch& jit() { return jit_; }

  /// No `path` stands for the agent, and an empty one for a file whose path is not known. The
  /// result lives as long as this object.
  MappedModule& add_module(MappedModule range, const std::optional<std::string>& path,
                           std::span<const std::uint8_t> build_id);

  /// For one whose `file` has been found.
  MappedModule& add_module(const MappedModule& module) { return modules_.emplace_back(module); }

  /// The module that most lately held the address, which is then entered in the recording; or null.
  MappedModule* module_holding(std::uint64_t address);

  /// kNone for a frame of the agent's. `module` may be null.
  LocationId location(unwinder::Frame frame, MappedModule* module);
  /// kNone for no kind.
  WaitObjectId wait_object(std::optional<WaitKind> kind, std::uint64_t address);
  /// From now on, waits on `futex` count for `lock`, on whose behalf a library sleeps there.
  void park_for(std::uint64_t futex, std::uint64_t lock) { lock_behind_[futex] = lock; }

 private:
  ModuleId record(MappedModule& module);

  Journal& journal_;
  MappedFiles& files_;
  Process process_;
  ProcessId id_;
  JitWatch jit_;
  std::deque<MappedModule> modules_;
  std::map<std::pair<std::uint64_t, WaitKind>, WaitObjectId> wait_objects_;
  std::map<std::uint64_t, std::uint64_t> lock_behind_;
};

}  // namespace callsift

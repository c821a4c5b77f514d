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
  MappedFile* hidden_file = nullptr;  // the agent's, through whose frames a walk must go
  bool is_searched_for_python = false;
};

class AddressSpace {
 public:
  /// Enters the process in the recording. `own_pid` is its number in its own PID namespace.
  AddressSpace(Sink& sink, Process process, pid_t own_pid);

  ProcessId id() const { return id_; }
  pid_t pid() const { return static_cast<pid_t>(process_.pid); }
  const Process& process() const { return process_; }
  JitWatch& jit() { return jit_; }
  FileRules& rules_of(const MappedModule& module) const {
    return files_.rules_of(module.file != nullptr ? *module.file : *module.hidden_file);
  }

  /// An empty `path` stands for a file whose path is not known. The result lives as long as this
  /// object.
  MappedModule& add_module(MappedModule range, const std::string& path,
                           std::span<const std::uint8_t> build_id, bool is_agent = false);

  /// For one whose `file` has been found.
  MappedModule& add_module(const MappedModule& module) {
    if (module.file != nullptr)
      jit_.ranges().runtime().saw_module(module.file->module.path, module.begin);
    return modules_.emplace_back(module);
  }

  /// For a mapping of code that only the kernel has told of.
  std::pair<MappedModule&, Placement> add_module(const MapsLine& line);

  /// The module that most lately held the address, which is then entered in the recording; or null.
  MappedModule* module_holding(std::uint64_t address);

  /// kNone for a frame of the agent's. `module` may be null.
  LocationId location(unwinder::Frame frame, MappedModule* module);
  /// kNone for no kind. Processes that give the same `key`, other than 0, get the same object.
  WaitObjectId wait_object(std::optional<WaitKind> kind, std::uint64_t address,
                           std::uint64_t key = 0);
  /// For a file, a pipe or a peer.
  WaitObjectId named_object(WaitKind kind, const std::string& name, std::uint64_t key = 0);
  /// From now on, waits on `futex` count for `lock`, on whose behalf a library sleeps there.
  void park_for(std::uint64_t futex, std::uint64_t lock) { lock_behind_[futex] = lock; }
  /// A Python's static state, in which only the parts of its GIL are ever waited on.
  void set_gil(unwinder::CodeRange state) { gil_ = state; }
  bool is_gil(std::uint64_t address) const { return address >= gil_.begin && address < gil_.end; }

 private:
  ModuleId record(MappedModule& module);
  WaitObjectId shared_object(WaitObject object, std::uint64_t key);

  Journal& journal_;
  MappedFiles& files_;
  std::unordered_map<std::uint64_t, WaitObjectId>& shared_objects_;
  Process process_;
  ProcessId id_;
  JitWatch jit_;
  std::deque<MappedModule> modules_;
  std::map<std::pair<std::uint64_t, WaitKind>, WaitObjectId> wait_objects_;
  std::map<std::pair<std::string, WaitKind>, WaitObjectId> named_objects_;
  std::map<std::uint64_t, std::uint64_t> lock_behind_;
  unwinder::CodeRange gil_;
};

}  // namespace callsift

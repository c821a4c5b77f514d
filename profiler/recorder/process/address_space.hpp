// Turns one process's runtime addresses into the recording's locations and wait objects.
#pragma once

#include <deque>
#include <optional>
#include <span>

#include "profiler/protocol/records.hpp"
#include "profiler/protocol/shared_memory.hpp"
#include "profiler/recorder/process/jit/jit_watch.hpp"
#include "profiler/recorder/sink/mapped_files.hpp"
#include "unwinder/frame.hpp"

namespace callsift {

struct MappedModule {
  std::uint64_t bias = 0;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  ModuleFile* file = nullptr;  // null for the agent, whose frames are never shown
  bool is_recorded = false;
  bool is_vdso = false;
};

class AddressSpace {
 public:
  AddressSpace(Journal& journal, ModuleFiles& files, JitWatch& jit, Process process);

  /// Enters the process in the recording, the first time.
  ProcessId id();
  const Process& process() const { return process_; }
  JitWatch& jit() { return jit_; }

  /// Takes in what the agent has added to its log.
  void read_module_log(const protocol::Header& header);
  /// Null if the agent has logged none under that index.
  MappedModule* logged_module(unwinder::ModuleIndex index);

  /// No `path` stands for the agent, and an empty one for a file whose path is not known. The
  /// result lives as long as this object.
  MappedModule& add_module(MappedModule range, const std::optional<std::string>& path,
                           std::span<const std::uint8_t> build_id);

  /// The module that most lately held the address, which is then entered in the recording; or null.
  MappedModule* module_holding(std::uint64_t address);

  /// kNone for a frame of the agent's. `module` may be null.
  LocationId location(unwinder::Frame frame, MappedModule* module);
  /// kNone for WaitKind::none.
  WaitObjectId wait_object(protocol::WaitKind kind, std::uint64_t address);
  /// From now on, waits on `futex` count for `lock`, on whose behalf a library sleeps there.
  void park_for(std::uint64_t futex, std::uint64_t lock) { lock_behind_[futex] = lock; }

 private:
  ModuleId record(MappedModule& module);

  Journal& journal_;
  ModuleFiles& files_;
  JitWatch& jit_;
  Process process_;
  ProcessId id_ = kNone;
  std::deque<MappedModule> modules_;
  std::vector<MappedModule*> logged_;
  std::uint32_t log_read_ = 0;
  std::map<std::pair<std::uint64_t, protocol::WaitKind>, WaitObjectId> wait_objects_;
  std::map<std::uint64_t, std::uint64_t> lock_behind_;
};

}  // namespace callsift

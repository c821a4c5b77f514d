// Writes a module's path, range and build ID where the recorder reads them.
#pragma once

#include "profiler/protocol/shared_memory.hpp"
#include "unwinder/loaded_elf.hpp"

namespace callsift::agent {

/// The caller holds the handler's lock. `name` is the loader's. False if the log is full.
bool append_to_module_log(unwinder::Target& memory, const unwinder::CodeModule& module,
                          const unwinder::LoadedElf& elf, const char* name,
                          protocol::ModuleEntry::Role role);

}  // namespace callsift::agent

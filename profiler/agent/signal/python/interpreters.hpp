// The copies of CPython that this process has loaded, as each is met.
#pragma once

#include "cpython/runtime.hpp"
#include "profiler/protocol/shared_memory.hpp"
#include "unwinder/loaded_elf.hpp"

namespace callsift::agent {

struct Interpreter : cpython::Runtime {
  unwinder::ModuleIndex module = unwinder::kNoModule;
};

/// As a module is logged, under the handler's lock. Returns what the recorder needs to know.
protocol::PythonModule look_for_python(unwinder::Target& memory, const unwinder::LoadedElf& elf,
                                       unwinder::ModuleIndex module);

/// The readable ones, oldest first. Some may have been unloaded.
std::span<const Interpreter> interpreters();

}  // namespace callsift::agent

// Numbers the modules of this process, and tells the recorder of each before a frame names it.
#pragma once

#include "profiler/agent/signal/modules/loader_search.hpp"
#include "profiler/protocol/shared_memory.hpp"
#include "unwinder/target.hpp"

namespace callsift::agent {

using ModuleRole = protocol::ModuleEntry::Role;

/// At start-up. A permanent module can never be unloaded, so it is found without asking the loader.
void add_startup_module(unwinder::Target& memory, const LoadedLibrary& library, ModuleRole role,
                        bool permanent);

const unwinder::CodeModule* find_permanent_module(std::uint64_t address);
/// Null beyond the last.
const unwinder::CodeModule* permanent_module(std::size_t index);

/// Checks that what the loader has there now is what the table knew. That needs no
/// `dlclose` wrapper, and so also holds for the libraries that glibc unloads itself.
const unwinder::CodeModule* find_unloadable_module(unwinder::Target& memory,
                                                   const LoadedLibrary& library);

/// Must precede any frame in `module`. False if the recorder cannot be told.
bool publish(unwinder::Target& memory, const unwinder::CodeModule& module);

/// In a fork child, whose log is empty.
void forget_what_was_published();

}  // namespace callsift::agent

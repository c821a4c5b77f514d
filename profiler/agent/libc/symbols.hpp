// Looks symbols up in the loader's list. `dlsym` will not do: before glibc 2.34 it is in a library
// that the program may lack, before 2.36 it gives a function's oldest version, and it allocates.
//
// The list is read without its lock, so these are for while the process has one thread.
#pragma once

namespace callsift::agent {

/// The first definition in the program or a library, or null.
void* find_anywhere(const char* name);
/// The first definition in a library that comes after the agent, or null.
void* find_after_agent(const char* name);
/// Safe even while the loader is still relocating.
bool is_defined_after_agent(const char* name);

/// The definition in libc or the loader, past every wrapper: ours, a sanitizer's, or the program's.
void* find_in_libc(const char* name);

/// The loader's name for the agent.
const char* library_name();

/// Whether this glibc is 2.17 or later. On an older one the wrappers only pass their calls on.
bool libc_is_supported();

}  // namespace callsift::agent

#define CALLSIFT_LIBC(name) \
  reinterpret_cast<decltype(&::name)>(callsift::agent::find_in_libc(#name))

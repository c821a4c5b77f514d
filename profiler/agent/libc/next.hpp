// Finds the functions that our wrappers stand in front of, and exports the wrappers.
#pragma once

#include <atomic>
#include <span>

#include "profiler/agent/libc/symbols.hpp"

namespace callsift::agent {

struct alignas(16) NextFunction {
  const char* name;
  std::atomic<void*> address{nullptr};

  /// Another library's constructor may call a wrapper before ours has run, and before glibc 2.34
  /// libpthread may be opened later. While there is no such function, this gives one that fails.
  template <class Function = void>
  Function* get() {
    void* found = address.load(std::memory_order_relaxed);
    return reinterpret_cast<Function*>(__builtin_expect(found != nullptr, 1) ? found : resolve());
  }

  bool was_found() const { return address.load(std::memory_order_relaxed) != nullptr; }

  [[gnu::cold]] void* resolve();
};

std::span<NextFunction> next_functions();

/// Before the process has a second thread.
void resolve_next_functions();

}  // namespace callsift::agent

/// Defines `next_NAME`, and lists it in `next_functions`.
#define CALLSIFT_NEXT(name)                                                  \
  [[gnu::section("callsift_next"),                                           \
    gnu::used]] constinit static callsift::agent::NextFunction next_##name { \
#name                                                                    \
  }
#define CALLSIFT_CALL_NEXT(name) next_##name.get<decltype(::name)>()
#define CALLSIFT_EXPORT extern "C" [[gnu::visibility("default")]]

/// Keeps a wrapper for the callers that were linked against this version of glibc's function. Those
/// of a version with another meaning pass it by, and so do those that name none. The version must
/// be in versions.map.
#define CALLSIFT_ONLY_FOR(name, version) asm(".symver " #name "," #name "@GLIBC_" version ",remove")

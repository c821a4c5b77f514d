// Finds the functions that our wrappers stand in front of.
#pragma once

#include <atomic>

namespace callsift::agent {

struct alignas(16) NextFunction {
  const char* name;
  std::atomic<void*> address{nullptr};

  /// Another library's constructor may call a wrapper before ours has run.
  template <class Function = void>
  Function* get() {
    void* found = address.load(std::memory_order_relaxed);
    return reinterpret_cast<Function*>(__builtin_expect(found != nullptr, 1) ? found : resolve());
  }

  [[gnu::cold]] void* resolve();
};

/// At start-up, since `dlsym` is not safe in a signal handler or a `vfork` child.
void resolve_next_functions();

/// libc's own definition, past every wrapper: ours, a sanitizer's, or the program's.
void* find_in_libc(const char* name);

}  // namespace callsift::agent

/// Defines `next_NAME`, and lists it for `resolve_next_functions`.
#define CALLSIFT_NEXT(name)                                                  \
  [[gnu::section("callsift_next"),                                           \
    gnu::used]] constinit static callsift::agent::NextFunction next_##name { \
#name                                                                    \
  }
#define CALLSIFT_CALL_NEXT(name) next_##name.get<decltype(::name)>()
#define CALLSIFT_LIBC(name) \
  reinterpret_cast<decltype(&::name)>(callsift::agent::find_in_libc(#name))
#define CALLSIFT_EXPORT extern "C" [[gnu::visibility("default")]]

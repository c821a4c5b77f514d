#include "profiler/agent/next.hpp"

#include <dlfcn.h>
#include <gnu/lib-names.h>

#include <span>

extern "C" {
[[gnu::visibility("hidden")]] extern callsift::agent::NextFunction __start_callsift_next[];
[[gnu::visibility("hidden")]] extern callsift::agent::NextFunction __stop_callsift_next[];
}

namespace callsift::agent {

// Since glibc 2.36 this yields the default version of a versioned symbol, which is the one that
// versions.map gives to our wrapper. Callers of older versions never reach us.
void* NextFunction::resolve() { return address = dlsym(RTLD_NEXT, name); }

void resolve_next_functions() {
  for (NextFunction& function : std::span(__start_callsift_next, __stop_callsift_next)) {
    function.get();
  }
}

void* find_in_libc(const char* name) {
  constinit static void* libc = nullptr;
  if (libc == nullptr) libc = dlopen(LIBC_SO, RTLD_NOW | RTLD_NOLOAD);
  return dlsym(libc, name);
}

}  // namespace callsift::agent

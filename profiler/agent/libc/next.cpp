#include "profiler/agent/libc/next.hpp"

#include <cerrno>

extern "C" {
[[gnu::visibility("hidden")]] extern callsift::agent::NextFunction __start_callsift_next[];
[[gnu::visibility("hidden")]] extern callsift::agent::NextFunction __stop_callsift_next[];
}

namespace callsift::agent {
namespace {

long not_implemented() { return errno = ENOSYS; }

}  // namespace

void* NextFunction::resolve() {
  void* found = find_after_agent(name);
  address = found;
  return found != nullptr ? found : reinterpret_cast<void*>(not_implemented);
}

std::span<NextFunction> next_functions() { return {__start_callsift_next, __stop_callsift_next}; }

void resolve_next_functions() {
  for (NextFunction& function : next_functions()) function.get();
}

}  // namespace callsift::agent

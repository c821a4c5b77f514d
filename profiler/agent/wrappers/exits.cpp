// The ways out of a process that run no exit handler.
#include <unistd.h>

#include <cstdlib>

#include "profiler/agent/libc/next.hpp"
#include "profiler/agent/process_life.hpp"

CALLSIFT_NEXT(_exit);

CALLSIFT_EXPORT void _exit(int status) {
  callsift::agent::stop_agent(status);
  CALLSIFT_CALL_NEXT(_exit)(status);
  __builtin_unreachable();
}

CALLSIFT_EXPORT void _Exit(int status) noexcept { _exit(status); }

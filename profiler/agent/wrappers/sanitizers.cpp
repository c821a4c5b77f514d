// AddressSanitizer ends a program in which another library is loaded before its own, unless this
// hook tells it otherwise. Our wrappers pass every call on to it.
#include "profiler/agent/libc/next.hpp"

CALLSIFT_EXPORT const char* __asan_default_options() { return "verify_asan_link_order=0"; }

// The C library as our copy of libunwind sees it: memory, and nothing else. It is only asked to
// decode rules, by one thread at a time, so it has no use for locks, signal masks or files.
#pragma once

namespace callsift::unwinder {

/// For `map_private_library`. All that it gives is safe in a signal handler.
const void* libunwind_import(const char* name, bool is_weak);

}  // namespace callsift::unwinder

// The memory file behind shared_memory.hpp. The agent makes it if it can, or else the recorder.
#pragma once

#include <string_view>

#include "profiler/protocol/handshake.hpp"

namespace callsift::protocol {

/// The file's name is this and the socket's, which is how `control` finds a process's recorder.
inline constexpr std::string_view kMemoryNamePrefix = "callsift-";

/// Returns its descriptor, or -1 and `errno`. Only pages that are touched exist, but the limit on
/// the size of files must allow them all.
int make_shared_file(const Ticket& ticket, std::uint32_t slots);

/// 0 unless it is such a file, which nobody can shrink to kill its reader with SIGBUS.
std::uint32_t slots_in_shared_file(int descriptor);

}  // namespace callsift::protocol

// The signals that can end a recorded program, numbered as on x86-64 Linux.
#pragma once

#include <string>

namespace callsift {

/// `SIGSEGV`, or `signal 40` for one that has no name.
std::string signal_name(int number);

/// Whether a death by it is a crash: pipelines, parents and users routinely send the others.
bool is_violent(int signal);

/// The violent signal that a shell, or `record`, reports by this exit status; otherwise 0.
inline int crash_in_status(int status) { return is_violent(status - 128) ? status - 128 : 0; }

}  // namespace callsift

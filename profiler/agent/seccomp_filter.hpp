// Reads a seccomp filter before the program installs it, to see whether it would survive us.
#pragma once

#include <linux/filter.h>

#include <span>

namespace callsift::agent {

/// Whether one of the agent's system calls, with any arguments, could be met with a signal.
/// One that merely fails does no harm.
bool is_fatal_to_agent(std::span<const sock_filter> filter);

/// The same for those that ask what is at a socket's other end, or who else shares something.
bool is_fatal_to_questions(std::span<const sock_filter> filter);

/// The same for the calls that open a perf clock, which a thread can do without.
bool is_fatal_to_perf_clocks(std::span<const sock_filter> filter);

}  // namespace callsift::agent

// The agent's part in the start, the forks and the end of a process.
#pragma once

namespace callsift::agent {

/// Does nothing after the first time. Another library's constructor may need it before ours runs.
void start_agent();

/// The process is about to forbid itself system calls that we make. Stops all profiling of it.
void leave_confined_process();

/// This thread is about to run a program that the agent cannot enter. True if the recorder will
/// sample that from outside. Safe in a signal handler and in a `vfork` child.
bool find_stand_in();

/// The process is about to exit. Safe in a signal handler and in a `vfork` child.
void stop_agent(int status);

}  // namespace callsift::agent

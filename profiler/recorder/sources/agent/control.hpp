// Tells a running recorder to start or stop sampling.
#pragma once

#include <sys/types.h>

#include <string>

namespace callsift {

/// `pid` is the recorder's, or that of any process in its recording. Returns the recording's path
/// once the change has been made and the file is up to date. Throws, naming the cause.
std::string control_recording(pid_t pid, bool starts);

}  // namespace callsift

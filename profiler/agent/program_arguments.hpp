// The program's arguments, which it may overwrite with a title. The recorder is told of both, since
// the process may be gone before it could look in /proc.
#pragma once

#include <string_view>

namespace callsift::agent {

/// At start-up.
void find_program_arguments();

/// As they are now, each with a null after it.
std::string_view program_arguments();

/// As the process exits.
void leave_title();

}  // namespace callsift::agent

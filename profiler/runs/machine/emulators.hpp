// Knows emulators and binary translators by the files that they run from.
#pragma once

#include <string_view>

#include "model/profile.hpp"

namespace callsift {

/// "QEMU", "Valgrind" and so on, or empty. Takes a file whose code ran, or a process's name.
std::string_view emulator_in(std::string_view path);

/// The same, of any process or module of a recording.
std::string_view emulator_in(const Profile& profile);

/// The same, of a live process. Of one that has ended but has not been waited for, only the name
/// can tell.
std::string_view emulator_of_process(pid_t pid);

/// The one that callsift itself runs under. A virtual machine is none.
std::string_view own_emulator();

}  // namespace callsift

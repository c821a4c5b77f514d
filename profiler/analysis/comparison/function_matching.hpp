// Makes a function's name alone say which function it is, in several builds of one program.
#pragma once

#include <span>

#include "model/profile.hpp"

namespace callsift {

/// Addresses, lines, folders and the program's own file name play no part. Drops what compilers
/// add to a name, such as `.isra.0`. Where one profile has namesakes from different places, all
/// profiles' get their source file's name, or failing that their module's: `init (mesh.c)`.
/// Functions that still share a name become one, as does all the code without symbols in a module
/// that was rebuilt.
void match_functions(std::span<Profile> profiles);

}  // namespace callsift

// Maps a shared library where the loader does not know of it. So it cannot stand in for a library
// of the program's, takes no static TLS, and runs on any glibc, whichever it was built against.
#pragma once

#include <optional>

#include "unwinder/dynamic_section.hpp"

namespace callsift::unwinder {

struct PrivateLibrary {
  std::uint64_t begin;
  std::uint64_t end;
  DynamicSection symbols;
};

/// Gives the address for a symbol that the library does not define.
using Imports = const void*(const char* name, bool is_weak);

/// Loads none of its dependencies, runs no constructor, and gives it no thread-local storage. It is
/// never unmapped. Empty if the file is no x86-64 library, or cannot be mapped.
std::optional<PrivateLibrary> map_private_library(int file, Imports* imports);

}  // namespace callsift::unwinder

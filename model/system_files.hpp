// Tells by its path whether a file came with the system or a toolchain, wherever that is installed.
// Only the path counts, since a recording may be read on another machine.
#pragma once

#include <string>
#include <string_view>

namespace callsift {

/// For a library of glibc, `libc`, `libm`, `libpthread`, `librt`, `libdl` or `ld`; otherwise empty.
std::string_view glibc_part(std::string_view module_path);

/// Of Nix or Guix, which may stand beside any distribution.
bool is_in_store(std::string_view path);

/// A binary in a folder that only a package manager writes to.
bool is_packaged(std::string_view module_path);

/// A binary that a toolchain's or a language's own installer brings, wherever it puts it.
bool is_prebuilt(std::string_view module_path);

/// A header or source of a compiler, its standard library, or a library installed beside them.
bool is_system_source(const std::string& source_path);

}  // namespace callsift

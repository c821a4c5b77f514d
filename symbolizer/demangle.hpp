// Turns a linker's name for a C++, Rust or Fortran function into the one that people read.
#pragma once

#include <string>
#include <string_view>

namespace callsift::symbolizer {

/// Longer names are cut here, and end in a hash of the whole so that they stay distinct.
inline constexpr std::size_t kLongestName = 4096;

/// Whether it is in the scheme of C++ or of Rust.
bool is_mangled(std::string_view symbol);

/// Whether a compiler has made the function of the body of an OpenMP region or task.
bool is_outlined(std::string_view symbol);
bool is_outlined_by_clang(std::string_view symbol);

/// Drops what compilers append to pieces and copies of a function: `.cold`, `.isra.0`, `._omp_fn.0`
/// and so on.
std::string_view without_clone_suffix(std::string_view symbol);

/// Demangled if it can be, without a clone suffix, on one line and of bounded length.
std::string readable_name(std::string_view symbol);

/// The same for a variable, without the number that GCC gives a C function's statics: `lock.0`.
std::string readable_variable_name(std::string_view symbol);

/// Makes a name that is already demangled fit on one line of bounded length.
std::string printable(std::string name);

}  // namespace callsift::symbolizer

// Spells a C++ function from its DWARF entry in the demangler's style. GCC records no mangled name
// for lambdas and other functions with internal linkage, and once inlined they have no symbol.
#pragma once

#include <string>

#include "symbolizer/dwarf/entry.hpp"

namespace callsift::symbolizer {

/// As in `main::{lambda(char const*)#1}::operator()(char const*) const`.
std::string spell_cpp_function(Entry function, Scopes& scopes);

}  // namespace callsift::symbolizer

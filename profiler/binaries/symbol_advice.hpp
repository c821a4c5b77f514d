// Advice on a binary that suits where it came from: nobody rebuilds a compiler to profile it, and
// no package holds the symbols of one's own program.
#pragma once

#include <filesystem>

#include "model/notes/note.hpp"

namespace callsift {

/// Whether the user is likely to have built it, by its path alone.
bool looks_user_built(const std::string& path);

/// The same, but asks the system under `root` about a file that lies among those of its packages.
bool is_user_built(const std::string& path, const std::filesystem::path& root = "/");

/// How to get its symbols. It offers debuginfod only if that has not been asked already.
Note symbol_advice(const std::string& module_path, bool asked_debuginfod,
                   const std::filesystem::path& root = "/");

inline std::string how_to_get_symbols(const std::string& module_path, bool asked_debuginfod) {
  return wording_of(symbol_advice(module_path, asked_debuginfod));
}

}  // namespace callsift

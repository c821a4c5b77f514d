// What a file's symbols and relocations say about its code. All of it may be missing, or damaged.
#pragma once

#include <cstdint>
#include <vector>

#include "symbolizer/file_search.hpp"

namespace callsift::inference {

/// Each list is in order of address.
struct Landmarks {
  std::vector<std::uint64_t> entries;   // of functions that have a symbol
  std::vector<std::uint64_t> pointers;  // addresses that the file's data holds
  /// Functions such as `abort`, and the slots through which they are imported.
  std::vector<std::uint64_t> dead_ends;
};

Landmarks find_landmarks(const symbolizer::ModuleFiles& files);

}  // namespace callsift::inference

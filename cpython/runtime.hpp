// Tells whether a loaded module holds CPython, and which, from the symbols that it exports. Those
// survive stripping, since extension modules need them.
#pragma once

#include <cstdint>

#include "unwinder/target.hpp"

namespace callsift::cpython {

enum class Build : std::uint8_t { none, readable, older, newer, prerelease, debug, free_threaded };

/// Addresses are runtime ones, and are set only for a readable build.
struct Runtime {
  Build build = Build::none;
  std::uint8_t minor = 0;  // 0 if it is older than 3.9
  /// `_PyEval_EvalFrameDefault`, without any part that the compiler has moved away.
  std::uint64_t evaluation_begin = 0;
  std::uint64_t evaluation_end = 0;
  std::uint64_t state = 0;  // `_PyRuntime`
  std::uint64_t state_size = 0;
  // Functions that take no argument and no lock, for a caller inside the process.
  std::uint64_t this_threads_state = 0;
  std::uint64_t is_finalizing = 0;
};

/// `dynamic` is the address of the module's dynamic section. Allocates nothing.
Runtime find_runtime(unwinder::Target& memory, std::uint64_t bias, std::uint64_t dynamic);

}  // namespace callsift::cpython

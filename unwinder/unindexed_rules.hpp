// Finds the unwind rules that a module's `.eh_frame_hdr` does not lead to: those in `.debug_frame`,
// and those in an `.eh_frame` that has no such index.
#pragma once

#include <link.h>

#include <span>

#include "unwinder/target.hpp"

namespace callsift::unwinder {

/// Reads the module's file, so only at start-up. The result is in memory from `allocate`.
std::span<const UnindexedRule> find_unindexed_rules(const dl_phdr_info& module, bool is_executable,
                                                    void* (*allocate)(std::size_t));

/// The same for a file that another process has loaded. The entries of its `.debug_frame` are in
/// the memory from `allocate`, and the others in that process's.
std::span<UnindexedRule> find_unindexed_rules(const char* path, std::uint64_t bias, bool has_index,
                                              void* (*allocate)(void*, std::size_t), void* owner);

}  // namespace callsift::unwinder

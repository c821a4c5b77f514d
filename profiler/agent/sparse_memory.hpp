// Maps the agent's large, sparse areas, and keeps them out of the program's `mlockall`: locked,
// they would all become resident, and use up the program's limit.
#pragma once

#include <cstddef>

namespace callsift::agent {

/// Null if there is none. It is never unmapped.
void* map_sparse_memory(std::size_t size);

/// For one that was mapped in another way.
void keep_unlocked(const void* mapping, std::size_t size);

/// `mlockall`, for the program's mappings only. Returns 0 or the negated error number.
long lock_program_memory(int flags);

}  // namespace callsift::agent

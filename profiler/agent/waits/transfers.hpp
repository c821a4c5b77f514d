// Watches one call on a descriptor: counts it, and follows the wakes at both its ends.
#pragma once

#include "profiler/agent/waits/descriptors.hpp"
#include "profiler/agent/waits/watching.hpp"

namespace callsift::agent {

/// For a call that returns no count of bytes.
inline constexpr std::uint64_t kCountIsResult = UINT64_MAX;

/// The result is `call`'s.
Word watch_transfer(ThreadState& thread, const Asked& call, WaitKind kind, Word descriptor,
                    std::uint64_t bytes = kCountIsResult, const void* shown_as = nullptr);

/// stdio calls the kernel without passing any wrapper, so this puts ours into its tables.
void watch_streams();

}  // namespace callsift::agent

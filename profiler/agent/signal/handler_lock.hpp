// The handler's one lock. It guards libunwind, which takes locks of its own, and additions to the
// module table. Its holder has all signals blocked, or is forking.
#pragma once

#include <cstdint>

namespace callsift::agent {

inline constexpr std::uint64_t kHandlerPatienceNs = 2'000'000;

/// False if another thread kept it for longer than `patience_ns`. A holder may take it again.
bool take_handler_lock(std::uint64_t patience_ns = kHandlerPatienceNs);
void release_handler_lock();

/// In a fork child, where no other thread is left to release it.
void reset_handler_lock();

}  // namespace callsift::agent

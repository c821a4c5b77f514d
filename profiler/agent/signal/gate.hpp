// The handler's one lock. It guards libunwind, which takes locks of its own, and additions to the
// module table. Its holder has all signals blocked, or is forking.
#pragma once

#include <cstdint>

namespace callsift::agent {

inline constexpr std::uint64_t kHandlerPatienceNs = 2'000'000;

/// False if another thread kept the gate for longer than `patience_ns`. A holder may enter again.
bool enter_gate(std::uint64_t patience_ns = kHandlerPatienceNs);
void leave_gate();

/// In a fork child, where no other thread is left to leave it.
void reset_gate();

}  // namespace callsift::agent

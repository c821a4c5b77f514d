// Finds where a conditional jump can really lead, which is not plain for the guard of a `switch`.
#pragma once

#include <cstdint>
#include <vector>

#include "profiler/recorder/rules/x86_64/stack_state.hpp"

namespace callsift::inference {

/// Further than a jump within one piece of a function is likely to go.
inline bool is_far(std::uint64_t from, std::uint64_t to) {
  constexpr std::uint64_t kFar = 8 << 10;
  return to - from + kFar > 2 * kFar;
}

/// Where the default case cannot happen, a compiler may aim the guard at the end of the function,
/// or at its empty cold piece. What lies there is another function's. `next` follows the branch.
bool may_lead_astray(Code& code, const Step& branch, std::uint64_t next);

/// The cases of the `switch` whose table is used at `jump`, if a guard gives the table's size.
/// `state` is that at the jump.
std::vector<std::uint64_t> cases_of(Code& code, std::uint64_t jump, const StackState& state);

}  // namespace callsift::inference

// libunwind indexes an array by two numbers from a function's rules without checking them, and
// divides without care. So that damaged tables cannot make it fault, we look at those first.
#pragma once

#include <cstdint>

#include "unwinder/target.hpp"

namespace callsift::unwinder {

/// How `unw_proc_info_t::unwind_info` begins, in every version.
struct RulesOfFunction {
  CodeRange common_instructions;
  CodeRange own_instructions;
  std::uint64_t code_alignment;
  std::uint64_t data_alignment;
  std::uint64_t return_address_register;
};

bool are_safe_to_apply(Target& target, const RulesOfFunction& rules);

}  // namespace callsift::unwinder

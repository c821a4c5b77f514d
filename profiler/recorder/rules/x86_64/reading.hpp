// Follows every path from one place, and gives the rules of all the code that it can vouch for.
#pragma once

#include <cstdint>
#include <vector>

#include "profiler/recorder/rules/x86_64/callees.hpp"
#include "profiler/recorder/rules/x86_64/references.hpp"
#include "profiler/recorder/rules/x86_64/stack_state.hpp"

namespace callsift::inference {

/// Why a reading begins where it does. The weaker the reason, the more the code has to bear it out.
enum class Evidence : std::uint8_t {
  exit,     // the middle of a function, with the frame that one way out implies
  shape,    // it looks like an entry
  pointer,  // and something takes its address
  call,     // a symbol or a call says that it is one
};

struct Start {
  static Start at_entry(std::uint64_t address, Evidence evidence);

  std::uint64_t address = 0;
  Evidence evidence = Evidence::exit;
  StackState state;
  Caller caller;
};

/// In order of address. Empty if the code contradicts the start.
std::vector<unwinder::RuleSpan> read_function(Code& code, Callees& callees, References& references,
                                              const Start& start);

/// Whether the straight code from `address` leads up to `jump` as an epilogue does to a tail call.
bool ends_epilogue(Code& code, std::uint64_t address, std::uint64_t jump);

}  // namespace callsift::inference

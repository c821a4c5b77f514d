// Tells a caller from a return address that merely lies where a caller's would, by what the code
// calls.
#pragma once

#include <cstdint>

#include "unwinder/frame.hpp"
#include "unwinder/target.hpp"

namespace callsift {

/// Where the function that holds `frame` begins, or 0.
std::uint64_t start_of_function(unwinder::Target& target, unwinder::Frame frame);

enum class CallFit : std::uint8_t { impossible, possible, named };

/// Whether the call before `caller` leads to `callee`, at once or by tail calls.
CallFit fit_of_call(unwinder::Target& target, unwinder::Frame caller, unwinder::Frame callee);

}  // namespace callsift

// Tells a caller from a return address that merely lies where a caller's would, by what the code calls.
#pragma once

#include <cstdint>

#include "unwinder/frame.hpp"
#include "unwinder/target.hpp"

namespace callsift {

/// Where the function that holds `frame` begins, or 0.
std::uint64_t start_of_function(unwinder::Target& target, unwinder::Frame frame);

/// False if the call before `caller` cannot have led to `callee`, not even by tail calls.
bool may_have_called(unwinder::Target& target, unwinder::Frame caller, unwinder::Frame callee);

}  // namespace callsift

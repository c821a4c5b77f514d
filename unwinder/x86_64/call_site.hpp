// The few registers from which a stack can be walked, once one of its functions has made a call.
#pragma once

#include "unwinder/x86_64/registers.hpp"

namespace callsift::unwinder {

/// `frame_bases` are rbp and rbx.
inline Registers registers_of_caller(std::uint64_t return_address, std::uint64_t stack_pointer,
                                     std::array<std::uint64_t, 2> frame_bases) {
  Registers registers{.after_call = true};
  registers.set(kRip, return_address);
  registers.set(kRsp, stack_pointer);
  registers.set(kRbp, frame_bases[0]);
  registers.set(kRbx, frame_bases[1]);
  return registers;
}

}  // namespace callsift::unwinder

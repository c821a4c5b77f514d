// Finds, in the code round a sampled address, the instruction whose memory the sample was waiting
// for. It gives up wherever the sample's registers might not lead to the true address.
#pragma once

#include <string_view>

#include "model/data_accesses.hpp"

namespace callsift {

struct DecodedAccess {
  Decoding decoding = Decoding::unclear;
  std::uint64_t instruction = 0;  // its runtime address
  MemoryOperand operand;
};

/// `code` holds `bytes_before` bytes, and then those from `address` on.
/// An interrupt is mostly taken just after a slow access, so the first choice is the instruction
/// before `address`, the second the one at it, and the last one a little further back.
DecodedAccess decode_access(std::string_view code, std::size_t bytes_before, std::uint64_t address);

}  // namespace callsift

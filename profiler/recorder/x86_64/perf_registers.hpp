// The user registers that a perf sample brings.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "unwinder/x86_64/registers.hpp"

namespace callsift {

/// The general registers and rip. They come in the order of their bits.
inline constexpr std::uint64_t kPerfRegisterMask = 0xff01ff;
inline constexpr std::size_t kPerfRegisterCount = unwinder::kRegisterCount;

inline unwinder::Registers registers_from_perf(std::span<const std::uint64_t> words) {
  constexpr std::array<std::uint8_t, kPerfRegisterCount> kDwarfNumbers = {
      0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15};
  unwinder::Registers registers;
  for (std::size_t index = 0; index < kDwarfNumbers.size(); ++index) {
    registers.set(kDwarfNumbers[index], words[index]);
  }
  return registers;
}

}  // namespace callsift

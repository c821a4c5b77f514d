// Turns x86-64 code into instructions, in Intel's syntax.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace callsift {

struct Disassembled {
  std::uint64_t address = 0;
  std::size_t size = 0;
  std::string text;
  std::uint64_t callee = 0;  // of a direct call
};

/// `bytes` lie at `address`, where an instruction must begin.
std::vector<Disassembled> disassemble(std::span<const std::byte> bytes, std::uint64_t address);

}  // namespace callsift

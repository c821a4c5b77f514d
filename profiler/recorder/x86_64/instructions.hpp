// Decodes the instruction at an address of a process.
#pragma once

#include <Zydis/Zydis.h>

#include <array>
#include <cstdint>
#include <optional>

#include "unwinder/loaded_elf.hpp"

namespace callsift {

struct Decoded {
  ZydisDecodedInstruction instruction;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;

  bool is(ZydisMnemonic mnemonic, ZydisRegister target) const {
    return instruction.mnemonic == mnemonic && operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
           operands[0].reg.value == target;
  }
};

/// Of a general register's 64-bit name.
inline std::optional<std::uint8_t> dwarf_number(ZydisRegister name) {
  static constexpr std::uint8_t kNumbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
  if (name < ZYDIS_REGISTER_RAX || name > ZYDIS_REGISTER_R15) return std::nullopt;
  return kNumbers[name - ZYDIS_REGISTER_RAX];
}

inline bool decode(unwinder::Target& target, std::uint64_t address, Decoded& decoded) {
  std::array<std::byte, 16> code{};
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  return read_bytes(target, address, code.data(), code.size()) &&
         ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.data(), code.size(),
                                             &decoded.instruction, decoded.operands.data()));
}

/// The call that ends just before `address`, if there is one.
inline bool decode_call_before(unwinder::Target& target, std::uint64_t address, Decoded& call) {
  for (const unsigned length : {5U, 2U, 3U, 6U, 7U, 4U, 8U}) {
    if (decode(target, address - length, call) && call.instruction.length == length &&
        call.instruction.mnemonic == ZYDIS_MNEMONIC_CALL) {
      return true;
    }
  }
  return false;
}

}  // namespace callsift

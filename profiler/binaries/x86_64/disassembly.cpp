#include "profiler/binaries/x86_64/disassembly.hpp"

#include <Zydis/Zydis.h>

#include <array>

namespace callsift {

std::vector<Disassembled> disassemble(std::span<const std::byte> bytes, std::uint64_t address) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisFormatter formatter;
  ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
  ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
  ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
                            ZYDIS_PADDING_DISABLED);

  std::vector<Disassembled> decoded;
  while (!bytes.empty()) {
    Disassembled& next = decoded.emplace_back(Disassembled{address, 1, "(not an instruction)"});
    ZydisDecodedInstruction instruction;
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;
    if (ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes.data(), bytes.size(), &instruction,
                                            operands.data()))) {
      std::array<char, 256> text{};
      ZydisFormatterFormatInstruction(&formatter, &instruction, operands.data(),
                                      instruction.operand_count_visible, text.data(), text.size(),
                                      address, nullptr);
      next = {address, instruction.length, text.data()};
      if (instruction.mnemonic == ZYDIS_MNEMONIC_CALL &&
          operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        ZydisCalcAbsoluteAddress(&instruction, operands.data(), address, &next.callee);
      }
    }
    address += next.size;
    bytes = bytes.subspan(next.size);
  }
  return decoded;
}

}  // namespace callsift

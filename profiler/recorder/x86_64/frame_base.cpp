#include "profiler/recorder/x86_64/frame_base.hpp"

#include <Zydis/Zydis.h>

#include <array>

#include "unwinder/loaded_elf.hpp"
#include "unwinder/x86_64/decoder.hpp"

namespace callsift {
namespace {

using namespace unwinder;

struct Decoded {
  ZydisDecodedInstruction instruction;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;

  bool is(ZydisMnemonic mnemonic, ZydisRegister target) const {
    return instruction.mnemonic == mnemonic && operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
           operands[0].reg.value == target;
  }
};

bool decode(Target& target, std::uint64_t address, Decoded& decoded) {
  std::array<std::byte, 16> code{};
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  return read_bytes(target, address, code.data(), code.size()) &&
         ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.data(), code.size(),
                                             &decoded.instruction, decoded.operands.data()));
}

// How far the prologue moves rsp below rbp. `alloca`, realignment and arguments may add to it.
std::uint64_t least_frame_size(Target& target, Frame frame) {
  const CodeModule* module = target.module_at(frame.lookup_address());
  std::uint64_t address = module != nullptr ? function_start(target, *module, frame) : 0;
  std::uint64_t size = 0;
  bool has_base = false;
  Decoded code;
  for (int count = 0; count < 64 && address < frame.address() && decode(target, address, code);
       ++count, address += code.instruction.length) {
    if (code.instruction.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE) break;
    if (code.is(ZYDIS_MNEMONIC_MOV, ZYDIS_REGISTER_RBP)) has_base = true;
    if (!has_base) continue;
    if (code.instruction.mnemonic == ZYDIS_MNEMONIC_PUSH) size += 8;
    if (code.operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE) continue;
    if (code.is(ZYDIS_MNEMONIC_SUB, ZYDIS_REGISTER_RSP)) size += code.operands[1].imm.value.u;
    if (code.is(ZYDIS_MNEMONIC_ADD, ZYDIS_REGISTER_RSP)) size -= code.operands[1].imm.value.u;
  }
  return size;
}

bool follows_a_call(Target& target, std::uint64_t address) {
  if (target.module_at(address - 1) == nullptr) return false;
  Decoded code;
  for (const unsigned length : {5U, 2U, 3U, 6U, 7U, 4U, 8U}) {
    if (decode(target, address - length, code) && code.instruction.length == length &&
        code.instruction.mnemonic == ZYDIS_MNEMONIC_CALL) {
      return true;
    }
  }
  return false;
}

}  // namespace

Registers registers_at(std::uint64_t instruction, std::uint64_t stack_pointer) {
  Registers registers;
  registers.set(kRip, instruction);
  registers.set(kRsp, stack_pointer);
  return registers;
}

Walk walk_without_frame_base(Target& target, RuleCache& rules, Registers registers,
                             std::span<Frame> frames) {
  constexpr std::uint64_t kFurthestScan = 1 << 17;
  const Walk inner = walk(target, rules, registers, frames);
  if (inner.stop != Stop::unknown_register || registers.knows(kRbp)) return inner;

  const std::size_t last = inner.depth - 1;
  const std::uint64_t nearest = registers.value[kRsp] + least_frame_size(target, frames[last]);
  int tries = 16;
  std::uint64_t word = 0;
  for (std::uint64_t base = nearest;
       base < nearest + kFurthestScan && tries > 0 && target.read(base + 8, word); base += 8) {
    if (base % 16 != 0 || !follows_a_call(target, word)) continue;
    Registers guess = registers;
    guess.set(kRbp, base);
    const Walk outer = walk(target, rules, guess, frames.subspan(last));
    if (outer.stop == Stop::root) return {last + outer.depth, outer.stop};
    --tries;
  }
  return inner;
}

}  // namespace callsift

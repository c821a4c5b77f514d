#include "profiler/recorder/x86_64/frame_base.hpp"

#include "profiler/recorder/x86_64/call_targets.hpp"
#include "profiler/recorder/x86_64/instructions.hpp"

namespace callsift {
namespace {

using namespace unwinder;

// How far the prologue moves rsp below rbp. `alloca`, realignment and arguments may add to it.
std::uint64_t least_frame_size(Target& target, std::uint64_t entry, Frame frame) {
  std::uint64_t address = entry;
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
  Decoded call;
  return target.module_at(address - 1) != nullptr && decode_call_before(target, address, call);
}

}  // namespace

Registers registers_at(std::uint64_t instruction, std::uint64_t stack_pointer) {
  Registers registers;
  registers.set(kRip, instruction);
  registers.set(kRsp, stack_pointer);
  return registers;
}

Walk walk_without_frame_base(Target& target, RuleCache& rules, Registers& registers,
                             std::span<Frame> frames) {
  constexpr std::uint64_t kFurthestScan = 1 << 17;
  const Walk inner = walk(target, rules, registers, frames);
  if (inner.stop != Stop::unknown_register || registers.knows(kRbp)) return inner;

  const std::size_t last = inner.depth - 1;
  // Without the prologue, a return address that was left among the locals could pass for the true.
  const std::uint64_t entry = start_of_function(target, frames[last]);
  if (entry == 0) return inner;
  const std::uint64_t nearest =
      registers.value[kRsp] + least_frame_size(target, entry, frames[last]);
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

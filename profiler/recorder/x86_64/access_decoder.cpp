#include "profiler/recorder/x86_64/access_decoder.hpp"

#include <Zydis/Zydis.h>

#include <algorithm>
#include <optional>
#include <set>
#include <span>

namespace callsift {
namespace {

constexpr std::size_t kFurthestBack = 3;  // instructions
constexpr std::uint8_t kNoRegister = MemoryOperand::kNoRegister;

struct Instruction {
  std::uint64_t address = 0;
  ZydisDecodedInstruction decoded;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> all_operands;

  std::uint64_t end() const { return address + decoded.length; }
  std::span<const ZydisDecodedOperand> operands() const {
    return {all_operands.data(), decoded.operand_count};
  }
  bool is_any(std::initializer_list<ZydisInstructionCategory> categories) const {
    return std::ranges::count(categories, decoded.meta.category) != 0;
  }
};

/// The instructions that follow one another from `offset` on, while they begin before `limit`.
std::vector<Instruction> decode_from(std::string_view code, std::uint64_t code_address,
                                     std::size_t offset, std::size_t limit) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  std::vector<Instruction> chain;
  for (Instruction next; offset < limit; offset += next.decoded.length) {
    if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code.data() + offset, code.size() - offset,
                                           &next.decoded, next.all_operands.data()))) {
      break;
    }
    next.address = code_address + offset;
    chain.push_back(next);
  }
  return chain;
}

// x86 cannot be decoded backwards. But one of any 15 bytes begins an instruction, so what all
// readings that begin there and arrive at the sampled address agree on is true.
std::vector<Instruction> certain_instructions_before(std::string_view code, std::size_t offset,
                                                     std::uint64_t address) {
  std::optional<std::vector<Instruction>> agreed;
  for (std::size_t start = 0; start < ZYDIS_MAX_INSTRUCTION_LENGTH && start < offset; ++start) {
    std::vector<Instruction> chain = decode_from(code, address - offset, start, offset);
    if (chain.empty() || chain.back().end() != address) continue;
    if (agreed) {
      const auto differing =
          std::mismatch(chain.rbegin(), chain.rend(), agreed->rbegin(), agreed->rend(),
                        [](const auto& a, const auto& b) { return a.address == b.address; });
      chain.erase(chain.begin(), differing.first.base());
    }
    agreed = std::move(chain);
  }
  return agreed.value_or(std::vector<Instruction>());
}

std::set<std::uint64_t> branch_targets(std::span<const Instruction> chain) {
  std::set<std::uint64_t> targets;
  for (const Instruction& instruction : chain) {
    for (const ZydisDecodedOperand& operand : instruction.operands()) {
      if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand.imm.is_relative) {
        targets.insert(instruction.end() + operand.imm.value.u);
      }
    }
  }
  return targets;
}

// Padding counts as a break: what follows it is aligned because something jumps there.
bool leads_to_next(const Instruction& instruction) {
  return !instruction.is_any({ZYDIS_CATEGORY_UNCOND_BR, ZYDIS_CATEGORY_CALL, ZYDIS_CATEGORY_RET,
                              ZYDIS_CATEGORY_SYSCALL, ZYDIS_CATEGORY_INTERRUPT, ZYDIS_CATEGORY_NOP,
                              ZYDIS_CATEGORY_WIDENOP}) &&
         instruction.decoded.mnemonic != ZYDIS_MNEMONIC_UD2;
}

std::uint8_t number_of(ZydisRegister name) {
  const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
  return ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_GPR64 ? ZydisRegisterGetId(whole)
                                                              : kNoRegister;
}

/// A bit for each general register.
std::uint32_t registers_written_by(const Instruction& instruction) {
  std::uint32_t written = 0;
  for (const ZydisDecodedOperand& operand : instruction.operands()) {
    if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER &&
        (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0) {
      written |= 1U << number_of(operand.reg.value);
    }
  }
  return written & ~(1U << kNoRegister);
}

/// Of two, the one that is written. What calls and pushes do to the stack does not count.
const ZydisDecodedOperand* memory_operand_of(const Instruction& instruction) {
  if (instruction.is_any({ZYDIS_CATEGORY_NOP, ZYDIS_CATEGORY_WIDENOP, ZYDIS_CATEGORY_PREFETCH})) {
    return nullptr;
  }
  const ZydisDecodedOperand* found = nullptr;
  for (const ZydisDecodedOperand& operand : instruction.operands()) {
    if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY || operand.mem.type == ZYDIS_MEMOP_TYPE_AGEN ||
        (operand.visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
         operand.mem.segment == ZYDIS_REGISTER_SS)) {
      continue;
    }
    if (!found || (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0) found = &operand;
  }
  return found;
}

/// Whether the operand alone says which bytes are used. Masks, gathers and bit offsets add to it.
bool is_plain(const Instruction& instruction, const ZydisDecodedOperand& operand) {
  const ZydisDecodedInstruction& decoded = instruction.decoded;
  const bool has_bit_offset = instruction.is_any({ZYDIS_CATEGORY_BITBYTE}) &&
                              decoded.operand_count_visible == 2 &&
                              instruction.all_operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER;
  const bool is_masked =
      decoded.avx.mask.mode > ZYDIS_MASK_MODE_DISABLED ||
      std::string_view(ZydisMnemonicGetString(decoded.mnemonic)).find("maskmov") !=
          std::string::npos;
  return operand.mem.type == ZYDIS_MEMOP_TYPE_MEM && decoded.address_width == 64 &&
         operand.size >= 8 && operand.size <= 512 && !has_bit_offset && !is_masked &&
         decoded.mnemonic != ZYDIS_MNEMONIC_XLAT && decoded.mnemonic != ZYDIS_MNEMONIC_POP;
}

/// Nothing if it uses no memory. `written` are the registers that have changed since it began.
std::optional<DecodedAccess> access_of(const Instruction& instruction, std::uint32_t written) {
  const ZydisDecodedOperand* used = memory_operand_of(instruction);
  if (used == nullptr) return std::nullopt;
  const ZydisDecodedOperandMem& memory = used->mem;
  if (memory.segment == ZYDIS_REGISTER_FS || memory.segment == ZYDIS_REGISTER_GS) {
    return DecodedAccess{Decoding::no_access};  // thread-local
  }
  if (!is_plain(instruction, *used)) return DecodedAccess{Decoding::unclear};
  const MemoryOperand operand{
      .displacement =
          memory.disp.value + (memory.base == ZYDIS_REGISTER_RIP ? instruction.end() : 0),
      .base = number_of(memory.base),
      .index = number_of(memory.index),
      .scale = memory.scale,
      .size = static_cast<std::uint8_t>(used->size / 8),
      .writes = (used->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0,
      .is_atomic = (instruction.decoded.attributes & ZYDIS_ATTRIB_HAS_LOCK) != 0 ||
                   instruction.decoded.mnemonic == ZYDIS_MNEMONIC_XCHG};
  if ((written & (1U << operand.base | 1U << operand.index)) != 0) {
    return DecodedAccess{Decoding::overwritten};
  }
  return DecodedAccess{Decoding::access, instruction.address, operand};
}

// Of `counter++` as a load, an addition and a store, nearly all samples fall on the load. It counts
// as a write if the store must follow.
DecodedAccess with_write_back(DecodedAccess access, std::span<const Instruction> chain) {
  constexpr std::size_t kFurthestStore = 6;  // instructions
  if (access.decoding != Decoding::access) return access;
  MemoryOperand store = access.operand;
  store.writes = true;
  std::uint32_t written = 0;
  for (const Instruction& later : chain.first(std::min(chain.size(), kFurthestStore + 1))) {
    const std::optional<DecodedAccess> other = access_of(later, written);
    if (other && other->operand == store) access.operand = store;
    if (!leads_to_next(later) || later.is_any({ZYDIS_CATEGORY_COND_BR})) break;
    written |= registers_written_by(later);
  }
  return access;
}

}  // namespace

DecodedAccess decode_access(std::string_view code, std::size_t bytes_before,
                            std::uint64_t address) {
  const std::vector<Instruction> ahead =
      decode_from(code, address - bytes_before, bytes_before, code.size());
  if (ahead.empty()) return {Decoding::unclear};
  std::vector<Instruction> chain = certain_instructions_before(code, bytes_before, address);
  const std::size_t sampled = chain.size();
  chain.insert(chain.end(), ahead.begin(), ahead.end());
  const std::set<std::uint64_t> targets = branch_targets(chain);

  const std::optional<DecodedAccess> next = access_of(chain[sampled], 0);
  std::uint32_t written = 0;
  for (std::size_t back = 1; back <= std::min(sampled, next ? 1 : kFurthestBack); ++back) {
    const Instruction& earlier = chain[sampled - back];
    // Where a jump arrives, the instruction above need not be the one that ran.
    if (targets.contains(earlier.end()) || !leads_to_next(earlier)) break;
    written |= registers_written_by(earlier);
    if (const std::optional<DecodedAccess> access = access_of(earlier, written)) {
      return with_write_back(*access, std::span(chain).subspan(sampled - back));
    }
  }
  if (next) return with_write_back(*next, ahead);
  return {sampled == 0 ? Decoding::unclear : Decoding::no_access};
}

}  // namespace callsift

#include "profiler/recorder/rules/x86_64/code.hpp"

#include <algorithm>
#include <cstring>

#include "profiler/recorder/x86_64/instructions.hpp"

namespace callsift::inference {
namespace {

using Operand = ZydisDecodedOperand;
using unwinder::kRsp;

std::uint8_t number_of(ZydisRegister name) { return dwarf_number(name).value_or(kNoRegister); }

/// If it is all 64 bits of a general register.
std::uint8_t register_of(const Operand& operand) {
  return operand.type == ZYDIS_OPERAND_TYPE_REGISTER ? number_of(operand.reg.value) : kNoRegister;
}

/// If it is memory at a fixed distance from one.
std::uint8_t base_of(const Operand& operand) {
  const bool is_plain =
      operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.index == ZYDIS_REGISTER_NONE &&
      operand.mem.segment != ZYDIS_REGISTER_FS && operand.mem.segment != ZYDIS_REGISTER_GS;
  return is_plain ? number_of(operand.mem.base) : kNoRegister;
}

bool is_slot(const Operand& operand) {
  return operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.base == ZYDIS_REGISTER_RIP;
}

Flow flow_of(const Decoded& code) {
  const Operand& operand = code.operands[0];
  const bool is_direct = operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
  if (code.instruction.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR) return Flow::invalid;
  switch (code.instruction.mnemonic) {
    case ZYDIS_MNEMONIC_CALL:
      return is_direct ? Flow::call : is_slot(operand) ? Flow::call_by_slot : Flow::computed_call;
    case ZYDIS_MNEMONIC_JMP:
      return is_direct ? Flow::jump : is_slot(operand) ? Flow::jump_by_slot : Flow::computed_jump;
    case ZYDIS_MNEMONIC_RET:
      return is_direct ? Flow::invalid : Flow::ret;  // no function of this ABI pops its arguments
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
      return Flow::trap;
    default:
      if (code.instruction.meta.category == ZYDIS_CATEGORY_IO ||
          code.instruction.meta.category == ZYDIS_CATEGORY_IOSTRINGOP ||
          code.instruction.meta.category == ZYDIS_CATEGORY_RET) {
        return Flow::invalid;  // this is data
      }
      return is_direct && operand.imm.is_relative ? Flow::branch : Flow::onward;
  }
}

/// False if it is not one of the few instructions that move stack addresses about.
bool find_effect(const Decoded& code, std::uint64_t next, Step& step) {
  const Operand& first = code.operands[0];
  const Operand& second = code.operands[1];
  const auto set = [&](Effect effect, std::uint8_t to, std::uint8_t from, std::int64_t amount) {
    step.effect = effect;
    step.to = to;
    step.from = from;
    step.amount = static_cast<std::int32_t>(amount);
    return true;
  };
  if (code.instruction.operand_width != 64) return false;
  const std::uint8_t to = register_of(first);
  switch (code.instruction.mnemonic) {
    case ZYDIS_MNEMONIC_PUSH:
      return set(Effect::push, kNoRegister, to, 0);
    case ZYDIS_MNEMONIC_PUSHFQ:
      return set(Effect::push, kNoRegister, kNoRegister, 0);
    case ZYDIS_MNEMONIC_POP:
      return set(Effect::pop, to, kNoRegister, 0);
    case ZYDIS_MNEMONIC_POPFQ:
      return set(Effect::pop, kNoRegister, kNoRegister, 0);
    case ZYDIS_MNEMONIC_LEAVE:
      return set(Effect::leave, unwinder::kRbp, kNoRegister, 0);
    case ZYDIS_MNEMONIC_MOV:
      if (base_of(first) != kNoRegister) {
        step.size = 8;
        return set(Effect::store, base_of(first), register_of(second), first.mem.disp.value);
      }
      if (to == kNoRegister) return false;
      return base_of(second) != kNoRegister
                 ? set(Effect::load, to, base_of(second), second.mem.disp.value)
                 : set(Effect::copy, to, register_of(second), 0);
    case ZYDIS_MNEMONIC_LEA:
      if (!is_slot(second)) return set(Effect::copy, to, base_of(second), second.mem.disp.value);
      step.target = next + second.mem.disp.value;
      return set(Effect::constant, to, kNoRegister, 0);
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB: {
      if (to == kNoRegister || second.type != ZYDIS_OPERAND_TYPE_IMMEDIATE) return false;
      const bool adds = code.instruction.mnemonic == ZYDIS_MNEMONIC_ADD;
      return second.imm.value.s != INT32_MIN &&
             set(Effect::copy, to, to, adds ? second.imm.value.s : -second.imm.value.s);
    }
    case ZYDIS_MNEMONIC_CMP:
      return (to == kRsp || register_of(second) == kRsp) &&
             set(Effect::compare, kNoRegister, to == kRsp ? register_of(second) : to, 0);
    default:
      return false;
  }
}

void find_damage(const Decoded& code, Step& step) {
  const ZydisMnemonic mnemonic = code.instruction.mnemonic;
  if (mnemonic == ZYDIS_MNEMONIC_SYSCALL) step.spoiled = 1;  // rax
  // As a fence or a probe: `lock orq $0, (%rsp)`.
  const bool writes_same = (mnemonic == ZYDIS_MNEMONIC_OR || mnemonic == ZYDIS_MNEMONIC_ADD) &&
                           code.operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
                           code.operands[1].imm.value.u == 0;
  const Operand* operands = code.operands.data();
  for (const Operand* one = operands; one != operands + code.instruction.operand_count; ++one) {
    if ((one->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) == 0) continue;
    if (one->type == ZYDIS_OPERAND_TYPE_REGISTER) {
      const ZydisRegister whole =
          ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, one->reg.value);
      step.spoiled |= static_cast<std::uint16_t>(1U << number_of(whole));
    } else if (base_of(*one) != kNoRegister && !writes_same) {
      step.effect = Effect::store;
      step.to = base_of(*one);
      step.amount = static_cast<std::int32_t>(one->mem.disp.value);
      step.size = one->size / 8;
    }
  }
}

void find_part_of_switch(const Decoded& code, const std::uint8_t* behind, Step& step) {
  const Operand& second = code.operands[1];
  step.is_indexed = second.type == ZYDIS_OPERAND_TYPE_MEMORY &&
                    second.mem.type == ZYDIS_MEMOP_TYPE_MEM &&
                    (second.mem.index != ZYDIS_REGISTER_NONE || second.mem.disp.value > 0xffff) &&
                    !is_slot(second);
  if (code.instruction.mnemonic == ZYDIS_MNEMONIC_CMP &&
      second.type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
      (behind[0] == 0x77 || (behind[0] == 0x0f && behind[1] == 0x87))) {
    step.effect = Effect::bound;
    step.amount = static_cast<std::int32_t>(second.imm.value.u &
                                            (code.instruction.operand_width == 8 ? 0xff : 0xffff));
  } else if (code.instruction.mnemonic == ZYDIS_MNEMONIC_MOVSXD &&
             second.type == ZYDIS_OPERAND_TYPE_MEMORY && second.mem.scale == 4 &&
             second.mem.disp.value == 0) {
    step.effect = Effect::look_up;
    step.from = number_of(second.mem.base);
  }
}

std::uint16_t registers_used(const Decoded& code, const Step& step) {
  if (step.is_padding) return 0;
  const bool saves = step.effect == Effect::push || step.effect == Effect::store;
  unsigned used = 0;
  const Operand* operands = code.operands.data();
  for (const Operand* one = operands; one != operands + code.instruction.operand_count; ++one) {
    if (one->type == ZYDIS_OPERAND_TYPE_MEMORY) used |= 1U << number_of(one->mem.base);
    if (!saves && (one->actions & ZYDIS_OPERAND_ACTION_READ) != 0) used |= 1U << register_of(*one);
  }
  return static_cast<std::uint16_t>(used);
}

Step decode_step(const std::uint8_t* bytes, std::uint64_t address) {
  static const ZydisDecoder decoder = [] {
    ZydisDecoder made;
    ZydisDecoderInit(&made, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return made;
  }();
  Decoded code;
  // Zeros are an `add` that nobody writes.
  if ((bytes[0] == 0 && bytes[1] == 0) ||
      !ZYAN_SUCCESS(
          ZydisDecoderDecodeFull(&decoder, bytes, 15, &code.instruction, code.operands.data()))) {
    return {};
  }
  Step step{.length = code.instruction.length,
            .flow = flow_of(code),
            .is_padding = code.instruction.mnemonic == ZYDIS_MNEMONIC_NOP,
            .is_landing = code.instruction.mnemonic == ZYDIS_MNEMONIC_ENDBR64};
  const std::uint64_t next = address + step.length;
  const Operand& first = code.operands[0];
  if (step.flow == Flow::onward || step.flow == Flow::branch) {
    if (!find_effect(code, next, step)) find_damage(code, step);
    step.used = registers_used(code, step);
    if (step.effect == Effect::compare && bytes[step.length] != 0x75) step.effect = Effect::none;
    if (step.flow == Flow::onward) {
      find_part_of_switch(code, bytes + step.length, step);
      return step;
    }
  }
  step.from = register_of(first);
  if (first.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) step.target = next + first.imm.value.u;
  if (is_slot(first)) step.target = next + first.mem.disp.value;
  if (step.flow == Flow::computed_jump && first.type == ZYDIS_OPERAND_TYPE_MEMORY &&
      first.mem.base == ZYDIS_REGISTER_NONE && first.mem.scale == 8) {
    step.target = first.mem.disp.value;
  }
  return step;
}

}  // namespace

void Code::allow(std::int64_t steps) {
  constexpr std::size_t kMostPages = 1024;  // of 12 to 40 KiB each
  steps_left_ = steps;
  if (pages_.size() < kMostPages) return;
  pages_.clear();
  last_page_ = nullptr;
}

Code::Page& Code::page_of(std::uint64_t address) {
  const std::uint64_t start = address / kPage * kPage;
  if (last_page_ != nullptr && last_start_ == start) return *last_page_;
  const auto [page, is_new] = pages_.try_emplace(start);
  last_start_ = start;
  last_page_ = &page->second;
  if (!is_new) return page->second;
  steps_left_ -= 64;
  std::uint8_t* bytes = page->second.bytes.data();
  for (std::uint64_t offset = 0, word = 0; offset < kPage + 16; offset += sizeof word) {
    if (read_(start + offset, word)) std::memcpy(bytes + offset, &word, sizeof word);
  }
  return page->second;
}

Step Code::at(std::uint64_t address) {
  if (--steps_left_ < 0 || !contains(address)) return {};
  Page& page = page_of(address);
  std::uint16_t& number = page.numbers[address % kPage];
  if (number == 0) {
    Step step = decode_step(&page.bytes[address % kPage], address);
    if (step.length > range_.end - address) step = {};
    page.steps.push_back(step);
    number = static_cast<std::uint16_t>(page.steps.size());
  }
  return page.steps[number - 1];
}

std::uint64_t Code::instruction_before(std::uint64_t address) {
  std::uint64_t last = 0;
  std::uint64_t next = std::max(address, range_.begin + 96) - 96;
  for (; next < address; next += at(next).length) last = next;
  return next == address ? last : 0;
}

std::span<const std::uint8_t> Code::bytes_at(std::uint64_t address) {
  return std::span(page_of(address).bytes).subspan(address % kPage);
}

std::uint64_t Code::word_at(std::uint64_t address) const {
  std::uint64_t word = 0;
  return read_(address, word) ? word : 0;
}

bool Code::is_entry(std::uint64_t address) const {
  return std::ranges::binary_search(landmarks.entries, address);
}

}  // namespace callsift::inference

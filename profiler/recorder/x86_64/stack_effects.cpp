#include "profiler/recorder/x86_64/stack_effects.hpp"

#include <algorithm>
#include <span>

namespace callsift {
namespace {

using Store = std::pair<Symbol, Symbol>;

bool is_kept_for_callers(ZydisRegister name) {
  return name == ZYDIS_REGISTER_RBX || name == ZYDIS_REGISTER_RBP ||
         (name >= ZYDIS_REGISTER_R12 && name <= ZYDIS_REGISTER_R15);
}

}  // namespace

Symbol* StackEffects::tracked(ZydisRegister name) {
  switch (ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name)) {
    case ZYDIS_REGISTER_RSP:
      return &rsp;
    case ZYDIS_REGISTER_RBP:
      return &rbp;
    case ZYDIS_REGISTER_RBX:
      return &rbx;
    default:
      return nullptr;
  }
}

Symbol StackEffects::address_of(const ZydisDecodedOperand& operand) {
  const Symbol* base = tracked(operand.mem.base);
  const bool is_plain = base != nullptr && operand.mem.index == ZYDIS_REGISTER_NONE;
  return is_plain ? base->plus(operand.mem.disp.value) : Symbol{};
}

Symbol StackEffects::value_of(const ZydisDecodedOperand& operand) {
  if (operand.size != 64) return {};
  if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) return load(address_of(operand));
  const Symbol* value =
      operand.type == ZYDIS_OPERAND_TYPE_REGISTER ? tracked(operand.reg.value) : nullptr;
  return value != nullptr ? *value : Symbol{};
}

Symbol StackEffects::load(Symbol address) const {
  if (!address.is_address()) return {};
  const auto found = std::ranges::find(stores_, address, &Store::first);
  return found != stores_.end() ? found->second : Symbol{address.base, address.offset, true};
}

void StackEffects::store(Symbol address, Symbol value) {
  if (!address.is_address()) return;
  const auto found = std::ranges::find(stores_, address, &Store::first);
  (found != stores_.end() ? *found : stores_.emplace_back()) = {address, value};
}

bool StackEffects::has_written(Symbol address) const {
  return std::ranges::find(stores_, address, &Store::first) != stores_.end();
}

std::optional<Symbol> StackEffects::place_of(Symbol value) const {
  const auto found = std::ranges::find(stores_, value, &Store::second);
  return found != stores_.end() ? std::optional(found->first) : std::nullopt;
}

void StackEffects::assign(const ZydisDecodedOperand& operand, Symbol value) {
  if (operand.size != 64) value = {};
  if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) store(address_of(operand), value);
  if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER) return;
  Symbol* target = tracked(operand.reg.value);
  if (target != nullptr) *target = value;
  if (target == &rsp) has_just_restored = false;
}

void StackEffects::pop_into(ZydisRegister name) {
  const Symbol value = load(rsp);
  rsp = rsp.plus(8);
  if (Symbol* target = tracked(name)) *target = value;
  has_just_restored = is_kept_for_callers(name);
}

void StackEffects::note_uses(const Decoded& code) {
  const ZydisMnemonic mnemonic = code.instruction.mnemonic;
  const bool may_save =
      mnemonic == ZYDIS_MNEMONIC_PUSH ||
      (mnemonic == ZYDIS_MNEMONIC_MOV && code.operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY &&
       code.operands[0].mem.base == ZYDIS_REGISTER_RSP);
  if (may_save || mnemonic == ZYDIS_MNEMONIC_NOP) return;
  for (const auto& operand : std::span(code.operands).first(code.instruction.operand_count)) {
    const bool is_read = operand.type == ZYDIS_OPERAND_TYPE_REGISTER &&
                         (operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0;
    if (!is_read && operand.type != ZYDIS_OPERAND_TYPE_MEMORY) continue;
    const Symbol* value = tracked(is_read ? operand.reg.value : operand.mem.base);
    has_used_rbp |= value == &rbp && rbp == kFirstRbp && !place_of(rbp);
    has_used_rbx |= value == &rbx && rbx == kFirstRbx && !place_of(rbx);
  }
}

void StackEffects::run(const Decoded& code) {
  note_uses(code);
  const ZydisDecodedOperand& first = code.operands[0];
  const ZydisDecodedOperand& second = code.operands[1];
  const bool is_whole = code.instruction.operand_width == 64;
  switch (code.instruction.mnemonic) {
    case ZYDIS_MNEMONIC_CALL:
      has_just_restored = false;
      return;
    case ZYDIS_MNEMONIC_RET:
      return;
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_PUSHFQ:
      if (!is_whole) break;
      store(rsp.plus(-8), code.instruction.operand_count_visible != 0 ? value_of(first) : Symbol{});
      rsp = rsp.plus(-8);
      has_just_restored = false;
      return;
    case ZYDIS_MNEMONIC_POP:
      if (!is_whole || first.type != ZYDIS_OPERAND_TYPE_REGISTER) break;
      return pop_into(first.reg.value);
    case ZYDIS_MNEMONIC_POPFQ:
      return pop_into(ZYDIS_REGISTER_RFLAGS);
    case ZYDIS_MNEMONIC_LEAVE:
      rsp = rbp;
      return pop_into(ZYDIS_REGISTER_RBP);
    case ZYDIS_MNEMONIC_MOV:
      return assign(first, value_of(second));
    case ZYDIS_MNEMONIC_LEA:
      return assign(first, address_of(second));
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB: {
      if (second.type != ZYDIS_OPERAND_TYPE_IMMEDIATE) break;
      const bool adds = code.instruction.mnemonic == ZYDIS_MNEMONIC_ADD;
      return assign(first, value_of(first).plus(adds ? second.imm.value.s : -second.imm.value.s));
    }
    default:
      break;
  }
  for (const auto& operand : std::span(code.operands).first(code.instruction.operand_count)) {
    if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0) assign(operand, {});
  }
}

}  // namespace callsift

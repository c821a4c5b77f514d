#include "profiler/recorder/rules/x86_64/stack_state.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace callsift::inference {

using namespace unwinder;
using Kind = Rule::Kind;

Value StackState::load(Value address) const {
  for (const Slot& slot : slots_) {
    if (slot.address == address) return slot.value;
  }
  return {};
}

Value StackState::place_of(Value value) const {
  for (const Slot& slot : slots_) {
    if (slot.value == value) return slot.address;
  }
  return {};
}

void StackState::forget(std::uint64_t base, std::int64_t begin, std::int64_t end) {
  std::erase_if(slots_, [&](const Slot& slot) {
    return slot.address.base == base && slot.address.offset >= begin && slot.address.offset < end;
  });
}

void StackState::store(Value address, Value value, std::int64_t size) {
  constexpr std::size_t kMostSlots = 24;  // a function saves what matters early
  if (!address.is_known() || address.base == Value::kZero) return;
  forget(address.base, address.offset - 7, address.offset + size);
  if (value.is_known() && value.base != Value::kZero && slots_.size() < kMostSlots) {
    slots_.push_back({address, value});
  }
}

void StackState::assign(unsigned number, Value value, std::uint64_t address) {
  if (number == kRsp) {
    if (!value.is_known() || value.base == Value::kZero) value = {Value::kMade + address};
    // What is popped is not in a copy of the stack.
    if (value.is_near(rsp()) && value.offset > rsp().offset) {
      forget(value.base, rsp().offset, value.offset);
    }
  }
  if (number != kNoRegister) registers[number] = value;
}

void StackState::run(const Step& step, std::uint64_t address, Origins* origins) {
  const auto fetch = [&](Value place) {
    const Value value = load(place);
    if (value.is_known() || !place.is_known() || origins == nullptr) return value;
    origins->push_back(place);
    return Value{Value::kFoundInSlot + origins->size() - 1};
  };
  switch (step.effect) {
    case Effect::none:
    case Effect::bound:
    case Effect::look_up:
      break;
    case Effect::copy:
      return assign(step.to, registers[step.from].plus(step.amount), address);
    case Effect::constant:
      return assign(step.to, {Value::kZero, static_cast<std::int64_t>(step.target)}, address);
    case Effect::load:
      return assign(step.to, fetch(registers[step.from].plus(step.amount)), address);
    case Effect::store:
      // Before its exit is known, any register may point at the stack. Few do, and the rest would
      // crowd it out.
      store(registers[step.to].plus(step.amount),
            origins == nullptr || step.to == kRsp || step.to == kRbp ||
                    registers[step.to].is_near(rsp())
                ? registers[step.from]
                : Value{},
            step.size);
      break;
    case Effect::push:
      store(rsp().plus(-8), registers[step.from]);
      return assign(kRsp, rsp().plus(-8), address);
    case Effect::leave:
      assign(kRsp, registers[kRbp], address);
      [[fallthrough]];
    case Effect::pop: {
      const Value value = fetch(rsp());
      assign(kRsp, rsp().plus(8), address);
      return assign(step.to, value, address);
    }
    case Effect::compare:
      return;
  }
  for (unsigned left = step.spoiled; left != 0; left &= left - 1) {
    assign(std::countr_zero(left), {}, address);
  }
}

void StackState::call(const Caller& caller, bool may_be_helper) {
  forget(rsp().base, INT64_MIN, rsp().offset);
  // If the callee spoiled the only copy of the stack pointer, nobody could return.
  const bool keeps_cfa =
      may_be_helper && rule_for_cfa(caller.rsp, false).kind == Kind::from_register;
  for (const unsigned number : {0, 1, 2, 4, 5, 8, 9, 10, 11}) {
    if (!keeps_cfa || !registers[number].is_near(caller.rsp)) registers[number] = {};
  }
}

bool StackState::meet(const StackState& other, std::uint64_t address) {
  bool has_changed =
      std::erase_if(slots_, [&](const Slot& one) { return other.load(one.address) != one.value; });
  for (unsigned number = 0; number < kGeneralRegisters; ++number) {
    if (registers[number] == other.registers[number]) continue;
    const Value common = number == kRsp ? Value{Value::kJoined + address} : Value{};
    has_changed |= std::exchange(registers[number], common) != common;
  }
  return has_changed;
}

// Of a blocked thread only rsp is known, and of a caller only rsp, rbp and rbx.
Rule StackState::rule_for_cfa(Value cfa, bool prefers_rbp) const {
  const auto serves = [&](unsigned number) {
    return registers[number].is_near(cfa) &&
           std::in_range<std::int32_t>(cfa.offset - registers[number].offset);
  };
  const auto from = [&](unsigned number, Kind kind) {
    Rule rule{static_cast<std::int32_t>(cfa.offset - registers[number].offset)};
    rule.kind = kind;
    if (kind == Kind::from_register) rule.base = number & 15;
    return rule;
  };
  if (serves(kRsp) && !(prefers_rbp && serves(kRbp))) return from(kRsp, Kind::from_rsp);
  if (serves(kRbp)) return from(kRbp, Kind::from_rbp);
  if (serves(kRbx)) return from(kRbx, Kind::from_rbx);
  for (const Slot& slot : slots_) {
    const std::int64_t added = cfa.offset - slot.value.offset;
    if (!slot.value.is_near(cfa) || added < 0 || added > 2040 || added % 8 != 0) continue;
    for (const unsigned number : {kRsp, kRbp, kRbx}) {
      const std::int64_t distance = slot.address.offset - registers[number].offset;
      if (registers[number].is_near(slot.address) && distance % 8 == 0 &&
          std::abs(distance) < 1 << 26 && (number != kRsp || distance >= -128)) {
        return Rule::through_slot(static_cast<std::uint8_t>(number),
                                  static_cast<std::int32_t>(distance),
                                  static_cast<std::int32_t>(added));
      }
    }
  }
  for (unsigned number = kGeneralRegisters; number-- > 0;) {
    if (serves(number)) return from(number, Kind::from_register);
  }
  return {};
}

// A slot comes first, since a helper may spoil a register that its caller has saved.
std::int8_t StackState::slot_for(unsigned number, Value value, Value cfa) const {
  const Value place = place_of(value);
  const std::int64_t offset = place.offset - cfa.offset;
  const bool is_in_register = value.is_known() && registers[number] == value;
  const bool is_below_rsp = place.is_near(rsp()) && place.offset < rsp().offset;
  if (place.is_near(cfa) && offset < -8 && offset >= -1024 && offset % 8 == 0 &&
      !(is_below_rsp && is_in_register)) {
    return static_cast<std::int8_t>(offset / 8);
  }
  return is_in_register ? 0 : Rule::kLost;
}

Rule StackState::rule_for(const Caller& caller, bool prefers_rbp) const {
  Rule rule = rule_for_cfa(caller.rsp, prefers_rbp);
  if (rule.kind == Kind::missing || load(caller.rsp.plus(-8)).base != Value::kReturnAddress) {
    return {};
  }
  rule.rbp_slot = slot_for(kRbp, caller.rbp, caller.rsp);
  rule.rbx_slot = slot_for(kRbx, caller.rbx, caller.rsp);
  return rule;
}

}  // namespace callsift::inference

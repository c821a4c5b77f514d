#include "profiler/recorder/rules/x86_64/switches.hpp"

#include <algorithm>

namespace callsift::inference {
namespace {

constexpr int kLongestDispatch = 12;  // instructions from the guard to the jump
constexpr std::uint64_t kWidestSwitch = 64 << 10;
constexpr std::int32_t kMostCases = 2048;

}  // namespace

bool may_lead_astray(Code& code, const Step& branch, std::uint64_t next) {
  const std::uint8_t* bytes = code.bytes_at(next - branch.length).data();
  if (bytes[0] != 0x77 && (bytes[0] != 0x0f || bytes[1] != 0x87)) return false;  // ja
  std::uint64_t address = next;
  Step step = code.at(address);
  for (int count = 0; step.flow == Flow::onward && count < kLongestDispatch; ++count) {
    step = code.at(address += step.length);
  }
  if (step.flow != Flow::computed_jump) return false;
  const Step first = code.at(branch.target);
  return branch.target < next || is_far(next, branch.target) || first.is_padding ||
         first.is_landing || first.effect == Effect::push || code.is_entry(branch.target);
}

std::vector<std::uint64_t> cases_of(Code& code, std::uint64_t jump, const StackState& state) {
  std::uint64_t table = code.at(jump).target;
  const bool is_relative = table == 0;
  std::uint64_t address = code.instruction_before(jump);
  Step step = code.at(address);
  bool has_doubled = false;  // a second table may give the index into this one
  for (int count = 0; step.flow == Flow::onward && count < kLongestDispatch; ++count) {
    if (step.effect == Effect::look_up) {
      has_doubled |= table != 0 || state.registers[step.from].base != Value::kZero;
      table = state.registers[step.from].offset;
    }
    has_doubled |= step.is_indexed && step.effect != Effect::look_up;
    step = code.at(address = code.instruction_before(address));
  }
  const Step bound = code.at(code.instruction_before(address));
  if (step.flow != Flow::branch || bound.effect != Effect::bound || bound.amount >= kMostCases ||
      table == 0 || has_doubled) {
    return {};
  }
  std::vector<std::uint64_t> cases;
  for (std::int32_t index = 0; index <= bound.amount; ++index) {
    const std::uint64_t word = code.word_at(table + index * (is_relative ? 4 : 8));
    const std::uint64_t target = is_relative ? table + static_cast<std::int32_t>(word) : word;
    if (!code.contains(target)) return {};
    // Cases that cannot happen go where the guard does.
    if (target != step.target && target - jump + kWidestSwitch < 2 * kWidestSwitch &&
        !code.at(target).is_padding) {
      cases.push_back(target);
    }
  }
  std::ranges::sort(cases);
  cases.erase(std::unique(cases.begin(), cases.end()), cases.end());
  return cases;
}

}  // namespace callsift::inference

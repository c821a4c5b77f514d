#include "unwinder/x86_64/rule_screening.hpp"

#include <array>
#include <string_view>

#include "unwinder/x86_64/registers.hpp"

namespace callsift::unwinder {
namespace {

// The operands of each DW_CFA instruction below 0x17: a number of any length, a register, an
// expression, or so many bytes. `set_loc`, which no toolchain writes, is refused.
constexpr std::array<std::string_view, 0x17> kOperands = {
    "",   "?", "1", "2", "4",  "nn", "n",  "n", "n",  "nr", "",  "",
    "nn", "n", "n", "e", "ne", "nn", "nn", "n", "nn", "nn", "ne"};

std::string_view operands_of(std::uint8_t instruction) {
  constexpr std::uint8_t kOffset = 2, kSizeOfArguments = 0x2e, kNegativeOffset = 0x2f;
  if (instruction >> 6 != 0) return instruction >> 6 == kOffset ? "n" : "";
  if (instruction == kSizeOfArguments) return "n";
  if (instruction == kNegativeOffset) return "nn";
  return instruction < kOperands.size() ? kOperands[instruction] : "?";
}

class Screening {
 public:
  Screening(Target& target, CodeRange range)
      : target_(target), next_(range.begin), end_(range.end) {}

  bool passes() {
    constexpr std::uint64_t kLongest = 1 << 18;
    is_sound_ = end_ - next_ <= kLongest;
    while (is_sound_ && next_ < end_) {
      for (const char operand : operands_of(byte())) take(operand);
    }
    return is_sound_;
  }

 private:
  std::uint8_t byte() {
    if (next_ / 8 != held_) is_sound_ = is_sound_ && target_.read((held_ = next_ / 8) * 8, word_);
    is_sound_ = is_sound_ && next_ < end_;
    return static_cast<std::uint8_t>(is_sound_ ? word_ >> next_++ % 8 * 8 : 0);
  }

  std::uint64_t number() {
    std::uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
      const std::uint8_t part = byte();
      value |= std::uint64_t{part & 0x7fU} << shift % 64;
      if (part < 0x80) return value;
    }
  }

  void take(char operand) {
    constexpr std::uint8_t kDivide = 0x1b;
    bool is_harmless = operand != '?';
    if (operand == 'n') number();
    if (operand == 'r') is_harmless = number() < kRegisterCount;
    if (operand >= '1' && operand <= '4') next_ += operand - '0';
    for (std::uint64_t left = operand == 'e' ? number() : 0; left > 0 && is_sound_ && is_harmless;
         --left) {
      is_harmless = byte() != kDivide;
    }
    is_sound_ = is_sound_ && is_harmless;
  }

  Target& target_;
  std::uint64_t next_;
  std::uint64_t end_;
  std::uint64_t held_ = UINT64_MAX;
  std::uint64_t word_ = 0;
  bool is_sound_ = true;
};

}  // namespace

bool are_safe_to_apply(Target& target, const RulesOfFunction& rules) {
  return rules.return_address_register < kRegisterCount &&
         Screening(target, rules.common_instructions).passes() &&
         Screening(target, rules.own_instructions).passes();
}

}  // namespace callsift::unwinder

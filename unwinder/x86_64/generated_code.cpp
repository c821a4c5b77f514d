#include "unwinder/x86_64/generated_code.hpp"

#include "unwinder/x86_64/prologues.hpp"

namespace callsift::unwinder {
namespace {

constexpr std::uint64_t kLargestFrame = 1 << 16;

// Runtimes push return addresses by hand, so in their code any address may be one.
bool may_be_return_address(Target& target, std::uint64_t word) {
  if (target.module_at(word - 1) != nullptr) return follows_call(target, word);
  return target.is_generated_code(word - 1);
}

/// The lowest slot in [begin, end) that may hold a caller's return address, or else `end`.
std::uint64_t first_suspect(Target& target, Frame frame, std::uint64_t begin, std::uint64_t end) {
  for (; begin < end; begin += 8) {
    std::uint64_t word = 0;
    if (!target.read(begin, word)) return begin;
    // HotSpot's adapters leave a copy of the address that this frame was returned to.
    if (frame.is_return_address() && word == frame.address()) continue;
    if (may_be_return_address(target, word) && !follows_local_call(target, word)) return begin;
  }
  return end;
}

// While a runtime moves arguments about, the return address may be in a register alone.
bool holds_return_address(Target& target, const Registers& registers) {
  for (unsigned number = 0; number < kRip; ++number) {
    const std::uint64_t word = registers.value[number];
    if (registers.knows(number) && may_be_return_address(target, word) &&
        (follows_call(target, word) || relies_on_frame_pointer(target, word))) {
      return true;
    }
  }
  return false;
}

// Had rbp been left to an outer frame, a return address would lie between it and rsp. One that does
// lie there is harmless only in room that this function's prologue reserved, as a leftover.
bool owns_frame(Target& target, Frame frame, const Registers& registers) {
  const std::uint64_t rsp = registers.value[kRsp];
  const std::uint64_t rbp = registers.value[kRbp];
  if (!registers.knows(kRbp) || rbp - rsp > kLargestFrame || rbp % 8 != 0) return false;
  if (relies_on_frame_pointer(target, frame.address())) return true;
  const bool was_interrupted = !frame.is_return_address();
  const bool is_in_register = was_interrupted && holds_return_address(target, registers);
  const std::uint64_t suspect = is_in_register ? rsp : first_suspect(target, frame, rsp, rbp);
  if (suspect == rbp && !is_in_register) return true;
  if (was_interrupted && may_be_outside_frame(target, frame.address())) return false;
  const std::uint64_t reserved = reserved_below_frame_pointer(target, frame.address());
  return reserved != 0 && reserved <= rbp - rsp && suspect >= rbp - reserved;
}

}  // namespace

Rule infer_rule(Target& target, Frame frame, const Registers& registers) {
  Rule rule = rule_spelled_out(target, frame);
  if (rule.kind == Rule::Kind::missing) {
    if (!owns_frame(target, frame, registers)) return {};
    rule = {.cfa_offset = 16, .rbp_slot = -2, .kind = Rule::Kind::from_rbp};
  }
  const std::uint64_t cfa =
      registers.value[rule.kind == Rule::Kind::from_rbp ? kRbp : kRsp] + rule.cfa_offset;
  std::uint64_t caller = 0;
  return target.read(cfa - 8, caller) && may_be_return_address(target, caller) ? rule : Rule{};
}

}  // namespace callsift::unwinder

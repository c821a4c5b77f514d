// A libFuzzer target for the inference of unwind rules: any bytes are read as code in bounded time,
// and each answer holds its address, and has a form that the walker takes.
#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "profiler/recorder/rules/x86_64/rules_from_code.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace callsift;
  using Kind = unwinder::Rule::Kind;
  constexpr std::size_t kHeader = 8;
  if (size <= kHeader) return 0;
  // A damaged file may put its code anywhere.
  const std::uint64_t begin = data[0] < 200 ? data[0] * 64 : 0xffff'ffff'0000 + data[0];
  const std::uint64_t length = size - kHeader;
  const auto place = [&](int index) { return begin + data[index] * (1 + length / 256) % length; };
  const auto read = [&](std::uint64_t address, std::uint64_t& word) {
    const std::uint64_t offset = address - begin;
    if (offset >= length) return false;
    word = 0;
    std::memcpy(&word, data + kHeader + offset, std::min(sizeof word, length - offset));
    return true;
  };
  inference::RulesFromCode rules(read, {begin, begin + length},
                                 {{place(1)}, {place(2)}, {place(3)}});
  for (const int index : {4, 5, 6, 7}) {
    const auto frame = index < 7 ? unwinder::Frame(unwinder::Instruction{place(index)}, 0)
                                 : unwinder::Frame(unwinder::ReturnAddress{place(index) + 1}, 0);
    const auto [first, end, rule] = rules.find(frame);
    if (frame.lookup_address() < first || frame.lookup_address() >= end) std::abort();
    if (rule.kind == Kind::missing || rule.kind == Kind::root) continue;
    if (rule.is_guess == 0 || first < begin || end > begin + length) std::abort();
    if (rule.kind == Kind::from_rsp && rule.cfa_offset < 8) std::abort();
    if (std::max(rule.rbp_slot, rule.rbx_slot) > unwinder::Rule::kLost) std::abort();
  }
  return 0;
}

// Takes the fuzzer's bytes for a `.debug_frame`, and for an `.eh_frame` with no index, and asks for
// the rules of the functions that they claim to describe.
#include <algorithm>
#include <cstring>

#include "profiler/recorder/rules/unindexed_rules.hpp"
#include "profiler/recorder/sources/walking.hpp"
#include "unwinder/x86_64/decoder.hpp"

namespace {

using namespace callsift;
using namespace callsift::unwinder;

constexpr std::uint64_t kSectionAddress = 1 << 20;

struct Sections final : Target {
  explicit Sections(symbolizer::Bytes all)
      : bytes(all), rules(all, kSectionAddress, {all.begin(), all.end()}) {}

  bool read(std::uint64_t address, std::uint64_t& word) override {
    const std::uint64_t offset = address - kSectionAddress;
    if (offset >= bytes.size()) return rules.read(address, word);
    std::memcpy(&word, &bytes[offset], std::min(sizeof word, bytes.size() - offset));
    return true;
  }
  const CodeModule* module_at(std::uint64_t) override { return nullptr; }

  symbolizer::Bytes bytes;
  UnindexedRules rules;
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (!has_libunwind()) __builtin_trap();
  Sections sections(std::as_bytes(std::span(data, size)));
  const CodeModule module{.end = Frame::kAddressMask, .unindexed_rules = sections.rules.index()};
  for (const UnindexedRule& function : module.unindexed_rules) {
    const Frame frame(Instruction{function.start + 4}, 0);
    if (written_rule(sections, module, frame).rule.kind != Rule::Kind::elaborate) continue;
    Registers registers{.known = UINT32_MAX};
    registers.value.fill(kSectionAddress);
    Stop stop = Stop::root;
    step_through_libunwind(sections, module, frame, registers, stop);
  }
  return 0;
}

#include "profiler/recorder/x86_64/function_entries.hpp"

#include <algorithm>
#include <cstring>

#include "profiler/recorder/x86_64/instructions.hpp"

namespace callsift {
namespace {

using unwinder::Target;

constexpr std::uint64_t kLongestFunction = 4 << 10;
constexpr std::uint64_t kShortFunction = 256;
constexpr std::uint64_t kNearby = 16 << 10;
constexpr std::size_t kMostEntries = 24;

/// Whether the bytes before `address` can be read as something that no code runs on from.
bool follows_an_end(Target& target, std::uint64_t address) {
  // The linker fills the gaps between sections with zeros.
  if (std::uint64_t before = 0; target.read(address - 8, before) && before >> 24 == 0) return true;
  Decoded code;
  for (unsigned length = 1; length <= 11; ++length) {
    if (!decode(target, address - length, code) || code.instruction.length != length) continue;
    for (const ZydisMnemonic end :
         {ZYDIS_MNEMONIC_NOP, ZYDIS_MNEMONIC_RET, ZYDIS_MNEMONIC_JMP, ZYDIS_MNEMONIC_CALL,
          ZYDIS_MNEMONIC_INT3, ZYDIS_MNEMONIC_HLT, ZYDIS_MNEMONIC_UD2}) {
      if (code.instruction.mnemonic == end) return true;
    }
  }
  return false;
}

bool begins_with_push(Target& target, std::uint64_t address) {
  std::uint64_t code = 0;
  return target.read(address, code) && ((code & 0xf8) == 0x50 || (code & 0xfcff) == 0x5441);
}

/// Element n: a `call` or a `lea` in [begin, end) leads to `address` - n.
std::vector<bool> references(Target& target, std::uint64_t begin, std::uint64_t end,
                             std::uint64_t address) {
  std::vector<bool> found(kLongestFunction);
  std::vector<std::uint8_t> code((end - begin) / 8 * 8);
  if (!read_bytes(target, begin, code.data(), code.size())) return found;
  const std::uint8_t* bytes = code.data();
  for (std::size_t at = 3; at + 4 <= code.size(); ++at) {
    const bool is_lea =
        bytes[at - 2] == 0x8d && (bytes[at - 3] & 0xfb) == 0x48 && (bytes[at - 1] & 0xc7) == 0x05;
    if (bytes[at - 1] != 0xe8 && !is_lea) continue;
    std::int32_t distance = 0;
    std::memcpy(&distance, bytes + at, sizeof distance);
    const std::uint64_t before = address - (begin + at + 4 + distance);
    if (before < found.size() && distance != 0) found[before] = true;
  }
  return found;
}

}  // namespace

std::vector<PossibleEntry> possible_entries(Target& target, const unwinder::CodeModule& module,
                                            std::uint64_t address) {
  const std::uint64_t begin = address - std::min(address - module.begin, kNearby);
  const std::vector<bool> referred_to =
      references(target, begin, std::min(module.end, address + kNearby), address);
  std::vector<PossibleEntry> entries;
  std::vector<PossibleEntry> unaligned;  // as under -Os, and for a cold function such as `exit`
  for (std::uint64_t before = 0;
       before < referred_to.size() && before <= address - begin && entries.size() < kMostEntries;
       ++before) {
    const std::uint64_t entry = address - before;
    if ((referred_to[before] || entry % 16 == 0) && follows_an_end(target, entry)) {
      entries.push_back({entry, referred_to[before]});
    } else if (before < kShortFunction && begins_with_push(target, entry) &&
               follows_an_end(target, entry)) {
      unaligned.push_back({entry});
    }
    // Functions do not overlap.
    if (!entries.empty() && entries.back().is_referred_to) break;
  }
  // The nearer of two may be in the middle of the prologue.
  entries.insert(entries.end(), unaligned.rbegin(), unaligned.rend());
  return entries;
}

}  // namespace callsift

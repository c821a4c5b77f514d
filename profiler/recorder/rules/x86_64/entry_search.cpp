#include "profiler/recorder/rules/x86_64/entry_search.hpp"

#include <algorithm>

namespace callsift::inference {
namespace {

constexpr std::uint64_t kLongestFunction = 16 << 10;

constexpr std::size_t kMostEntries = 48;

Evidence evidence_for(Code& code, const References& references, std::uint64_t address) {
  Evidence best = std::ranges::binary_search(code.landmarks.pointers, address) ? Evidence::pointer
                                                                               : Evidence::shape;
  for (auto [one, end] = references.ends().equal_range(address); one != end; ++one) {
    // The bytes may be parts of other instructions.
    const Step step = code.at(code.instruction_before(one->second));
    if (step.target != address) continue;
    if (step.flow == Flow::call) return Evidence::call;
    best = Evidence::pointer;
  }
  return best;
}

bool is_an_end(const Step& step) { return step.is_padding || step.flow > Flow::branch; }

}  // namespace

std::vector<PossibleEntry> possible_entries(Code& code, const References& references,
                                            std::uint64_t address) {
  // Under -Os, and for a cold function such as `exit`, an entry has no alignment.
  std::vector<std::uint64_t> behind_ends;
  Step before;
  for (std::uint64_t at = std::max(address, kLongestFunction) - kLongestFunction; at <= address;
       at += before.length) {
    // The linker fills the gaps between sections with zeros, of which the last begins no
    // instruction.
    const bool is_gap =
        before.flow == Flow::invalid && code.contains(at) && code.bytes_at(at)[0] == 0;
    const Step step = is_gap ? Step{} : code.at(at);
    if (is_an_end(before) && step.flow != Flow::invalid && !step.is_padding) {
      if (at % 16 == 0 || references.ends().contains(at) || step.begins_frame() ||
          std::ranges::binary_search(code.landmarks.pointers, at)) {
        behind_ends.push_back(at);
      }
    }
    before = step;
  }
  std::vector<PossibleEntry> entries;
  while (!behind_ends.empty() && entries.size() < kMostEntries) {
    entries.push_back({behind_ends.back(), evidence_for(code, references, behind_ends.back())});
    behind_ends.pop_back();
    if (entries.back().evidence == Evidence::call) break;  // functions do not overlap
  }
  std::ranges::stable_sort(entries, std::greater(), &PossibleEntry::evidence);
  return entries;
}

}  // namespace callsift::inference

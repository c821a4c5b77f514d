#include "symbolizer/dwarf/unit.hpp"

#include <algorithm>

namespace callsift::symbolizer {
namespace {

/// Code can be defined inside a function or a class: lambdas, and Fortran's `contains`.
void collect_functions(Entry scope, int depth, std::vector<RangeIndex<Entry>::Range>& ranges) {
  if (depth > kDeepestNesting) return;
  for (Entry child = scope.first_child(); child; child = child.next_sibling()) {
    switch (child.tag()) {
      case DW_TAG_subprogram:
        if (child.has(DW_AT_declaration)) break;
        child.for_each_range([&](std::uint64_t begin, std::uint64_t end) {
          ranges.push_back({begin, end, child});
        });
        [[fallthrough]];
      case DW_TAG_namespace:
      case DW_TAG_module:
      case DW_TAG_class_type:
      case DW_TAG_structure_type:
      case DW_TAG_union_type:
      case DW_TAG_enumeration_type:
      case DW_TAG_lexical_block:
        collect_functions(child, depth + 1, ranges);
        break;
      default:
        break;
    }
  }
}

}  // namespace

Unit::Unit(Entry root, Entry skeleton, const ElfFile& file) : root_(root), skeleton_(skeleton) {
  std::vector<Ranges::Range> ranges;
  collect_functions(root, 0, ranges);
  // What the linker discarded is left at address 0, and may reach over real code.
  for (const Ranges::Range& range : ranges) {
    if (range.begin == 0) discarded_end_ = std::max(discarded_end_, range.end);
  }
  std::erase_if(ranges, [&](const auto& range) { return !file.code_section_at(range.begin); });
  functions_ = Ranges(std::move(ranges));
}

// Not dwarf_getscopes, which misses inlined calls whose origin is in another unit, as under LTO.
void Unit::InlinedCalls::collect(Entry scope, std::size_t caller, int depth) {
  if (depth > kDeepestNesting) return;
  for (Entry child = scope.first_child(); child; child = child.next_sibling()) {
    const int tag = child.tag();
    if (tag == DW_TAG_inlined_subroutine) {
      const std::size_t call = calls.size();
      calls.push_back({child, caller});
      child.for_each_range([&](std::uint64_t begin, std::uint64_t end) {
        ranges.push_back({begin, end, call});
      });
      collect(child, call, depth + 1);
    } else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
               tag == DW_TAG_catch_block) {
      collect(child, caller, depth + 1);
    }
  }
}

std::vector<Entry> Unit::functions_at(std::uint64_t address) {
  const Ranges::Range* function = functions_.find(address);
  if (!function) return {};
  const auto [known, is_new] = inlined_.try_emplace(function->value.id());
  InlinedCalls& inlined = known->second;
  if (is_new) inlined.collect(function->value, kNoCaller, 0);

  const auto innermost = std::find_if(
      inlined.ranges.rbegin(), inlined.ranges.rend(),
      [&](const auto& range) { return range.begin <= address && address < range.end; });
  std::vector<Entry> chain;
  for (std::size_t call = innermost == inlined.ranges.rend() ? kNoCaller : innermost->value;
       call != kNoCaller; call = inlined.calls[call].caller) {
    chain.push_back(inlined.calls[call].entry);
  }
  chain.push_back(function->value);
  std::reverse(chain.begin(), chain.end());
  return chain;
}

std::vector<std::uint64_t> Unit::bodies_of(Entry function) {
  if (bodies_.empty()) {
    for (const Ranges::Range& range : functions_.ranges()) {
      bodies_[range.value.origin().id()].push_back(range.begin);
    }
  }
  const auto found = bodies_.find(function.origin().id());
  return found == bodies_.end() ? std::vector<std::uint64_t>{} : found->second;
}

}  // namespace callsift::symbolizer

#include "symbolizer/dwarf/entry.hpp"

#include <algorithm>

namespace callsift::symbolizer {

Entry Scopes::around(Entry entry) {
  Entry scope;
  Entry parent = entry.unit();
  for (int depth = 0; depth < kDeepestNesting; ++depth) {
    // Entries are stored depth first, so the way down is by the last child not past the target.
    const std::vector<Entry>& siblings = children(parent);
    const auto after = std::partition_point(siblings.begin(), siblings.end(), [&](const Entry& e) {
      return std::less_equal<>()(e.id(), entry.id());
    });
    if (after == siblings.begin()) break;
    parent = after[-1];
    if (parent.id() == entry.id()) return scope;
    if (parent.tag() != DW_TAG_lexical_block) scope = parent;
  }
  return {};
}

const std::vector<Entry>& Scopes::children(Entry parent) {
  const auto [known, is_new] = children_.try_emplace(parent.id());
  if (is_new) {
    for (Entry child = parent.first_child(); child; child = child.next_sibling()) {
      known->second.push_back(child);
    }
  }
  return known->second;
}

}  // namespace callsift::symbolizer

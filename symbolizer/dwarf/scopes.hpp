// Finds the namespace, class or function around an entry. DWARF links only downwards.
#pragma once

#include <unordered_map>
#include <vector>

#include "symbolizer/dwarf/entry.hpp"

namespace callsift::symbolizer {

class Scopes {
 public:
  /// Looks through lexical blocks. Absent for an entry at the top of its unit.
  Entry around(Entry entry);
  const std::vector<Entry>& children(Entry parent);

 private:
  std::unordered_map<const void*, std::vector<Entry>> children_;
};

}  // namespace callsift::symbolizer

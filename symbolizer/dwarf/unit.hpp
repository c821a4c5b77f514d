// One compilation unit's functions by address, and the calls that were inlined into them.
#pragma once

#include <unordered_map>
#include <vector>

#include "symbolizer/dwarf/entry.hpp"
#include "symbolizer/elf/elf_file.hpp"
#include "symbolizer/range_index.hpp"

namespace callsift::symbolizer {

class Unit {
 public:
  /// `root` has the entries and `skeleton` the line table: the same entry, unless DWARF is split.
  /// `file` says which addresses are code.
  Unit(Entry root, Entry skeleton, const ElfFile& file);

  Entry root() const { return root_; }
  Entry skeleton() const { return skeleton_; }
  /// False where libdw, which sorts all rows by address, mixes in those of discarded functions.
  bool has_sound_lines_at(std::uint64_t address) const { return address >= discarded_end_; }

  /// The function that holds the address, then the calls inlined there, outermost first.
  std::vector<Entry> functions_at(std::uint64_t address);
  /// Where the out-of-line copies and pieces of a function begin, in this unit.
  std::vector<std::uint64_t> bodies_of(Entry function);

 private:
  using Ranges = RangeIndex<Entry>;
  static constexpr std::size_t kNoCaller = -1;

  struct InlinedCalls {
    struct Call {
      Entry entry;
      std::size_t caller;
    };
    std::vector<Call> calls;
    std::vector<RangeIndex<std::size_t>::Range> ranges;  // a caller's before its callees'

    void collect(Entry scope, std::size_t caller, int depth);
  };

  Entry root_;
  Entry skeleton_;
  Ranges functions_;
  std::uint64_t discarded_end_ = 0;
  std::unordered_map<const void*, InlinedCalls> inlined_;
  std::unordered_map<const void*, std::vector<std::uint64_t>> bodies_;  // filled at first need
};

}  // namespace callsift::symbolizer

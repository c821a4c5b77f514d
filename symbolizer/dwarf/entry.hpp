// DWARF's debugging information entries as values, with the attributes and links that naming reads.
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace callsift::symbolizer {

/// Corrupt DWARF can nest, or refer to itself, without end.
inline constexpr int kDeepestNesting = 512;

/// An entry that is absent has tag 0, no attributes and no children.
class Entry {
 public:
  Entry() = default;
  explicit Entry(const Dwarf_Die& die) : die_(die) {}

  explicit operator bool() const { return die_.addr != nullptr; }
  /// Unique among all open files, and rising through a unit.
  const void* id() const { return die_.addr; }
  Dwarf_Die* raw() const { return *this ? &die_ : nullptr; }
  int tag() const { return *this ? dwarf_tag(&die_) : 0; }
  bool has(unsigned name) const { return *this && dwarf_hasattr(&die_, name) > 0; }

  /// Its own attribute, or else that of the entry that it is a copy or the definition of.
  std::optional<Dwarf_Attribute> attribute(unsigned name) const {
    Dwarf_Attribute found;
    return dwarf_attr_integrate(raw(), name, &found) ? std::optional(found) : std::nullopt;
  }

  std::string_view text(unsigned name) const {
    auto found = attribute(name);
    const char* value = found ? dwarf_formstring(&*found) : nullptr;
    return value ? value : "";
  }

  std::uint32_t number(unsigned name) const {
    auto found = attribute(name);
    Dwarf_Word value = 0;
    return found && dwarf_formudata(&*found, &value) == 0 ? static_cast<std::uint32_t>(value) : 0;
  }

  Entry reference(unsigned name) const {
    auto found = attribute(name);
    Dwarf_Die target;
    return found && dwarf_formref_die(&*found, &target) ? Entry(target) : Entry();
  }

  std::string_view name() const { return text(DW_AT_name); }

  std::string_view linkage_name() const {
    const std::string_view standard = text(DW_AT_linkage_name);
    return standard.empty() ? text(DW_AT_MIPS_linkage_name) : standard;
  }

  /// The entry that all inlined and out-of-line copies of a function refer to.
  Entry origin() const { return follow(DW_AT_abstract_origin); }
  /// The entry that lies inside the function's class or namespace.
  Entry declaration() const { return origin().follow(DW_AT_specification); }

  Entry unit() const {
    Dwarf_Die root;
    return dwarf_diecu(raw(), &root, nullptr, nullptr) ? Entry(root) : Entry();
  }

  Entry first_child() const {
    Dwarf_Die child;
    return dwarf_child(raw(), &child) == 0 ? Entry(child) : Entry();
  }

  Entry next_sibling() const {
    Dwarf_Die sibling;
    return dwarf_siblingof(raw(), &sibling) == 0 ? Entry(sibling) : Entry();
  }

  template <typename Visit>
  void for_each_range(const Visit& visit) const {
    Dwarf_Addr base = 0;
    Dwarf_Addr begin = 0;
    Dwarf_Addr end = 0;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(raw(), next, &base, &begin, &end)) > 0;) {
      if (begin < end) visit(begin, end);
    }
  }

 private:
  Entry follow(unsigned link) const {
    constexpr int kLongestChain = 16;
    Entry entry = *this;
    for (int i = 0; i < kLongestChain && entry.has(link); ++i) {
      const Entry target = entry.reference(link);
      if (!target) break;
      entry = target;
    }
    return entry;
  }

  mutable Dwarf_Die die_{};  // libdw caches the entry's abbreviation in it
};

/// Finds the namespace, class or function around an entry. DWARF links only downwards.
class Scopes {
 public:
  /// Looks through lexical blocks. Absent for an entry at the top of its unit.
  Entry around(Entry entry);
  const std::vector<Entry>& children(Entry parent);

 private:
  std::unordered_map<const void*, std::vector<Entry>> children_;
};

}  // namespace callsift::symbolizer

#include "symbolizer/dwarf/variables.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace callsift::symbolizer {
namespace {

std::optional<std::uint64_t> static_address(Entry variable) {
  Dwarf_Attribute location;
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (!dwarf_attr(variable.raw(), DW_AT_location, &location) ||
      dwarf_getlocation(&location, &operations, &count) != 0 || count != 1) {
    return std::nullopt;
  }
  if (operations->atom == DW_OP_addr) return operations->number;
  Dwarf_Attribute indexed;
  Dwarf_Addr address = 0;
  if ((operations->atom == DW_OP_addrx || operations->atom == DW_OP_GNU_addr_index) &&
      dwarf_getlocation_attr(&location, operations, &indexed) == 0 &&
      dwarf_formaddr(&indexed, &address) == 0) {
    return address;
  }
  return std::nullopt;
}

void search(Entry scope, VariableEntries& wanted, int depth) {
  if (depth > kDeepestNesting) return;
  for (Entry child = scope.first_child(); child; child = child.next_sibling()) {
    const int tag = child.tag();
    if (tag == DW_TAG_variable) {
      const std::optional<std::uint64_t> address = static_address(child);
      if (address && wanted.contains(*address)) wanted[*address] = child;
    } else if (tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
               tag == DW_TAG_lexical_block) {
      search(child, wanted, depth + 1);
    }
  }
}

/// Without typedefs and qualifiers.
Entry type_of(Entry entry) {
  Dwarf_Die peeled;
  const Entry type = entry.reference(DW_AT_type);
  return type && dwarf_peel_type(type.raw(), &peeled) == 0 ? Entry(peeled) : Entry();
}

std::uint64_t size_of(Entry type) {
  Dwarf_Word size = 0;
  return type && dwarf_aggregate_size(type.raw(), &size) == 0 ? size : 0;
}

/// The part of a variable that has been narrowed down to.
struct Place {
  Entry type;
  std::uint64_t offset = 0;
  std::string path;
};

bool enter_element(Place& place) {
  const Entry element = type_of(place.type);
  std::vector<std::uint64_t> counts;
  for (Entry range = place.type.first_child(); range; range = range.next_sibling()) {
    counts.push_back(range.has(DW_AT_count) ? range.number(DW_AT_count)
                                            : range.number(DW_AT_upper_bound) + std::uint64_t{1});
  }
  // Arrays that count from 1, as Fortran's do, are also laid out in another order.
  Dwarf_Sword first = 0;
  dwarf_default_lower_bound(dwarf_srclang(place.type.unit().raw()), &first);
  const std::uint64_t size = size_of(element);
  if (first != 0 || size == 0 || counts.empty() || std::ranges::count(counts, 0) != 0) return false;

  std::uint64_t position = place.offset / size;
  std::string inner;
  for (; counts.size() > 1; position /= counts.back(), counts.pop_back()) {
    inner.insert(0, fmt::format("[{}]", position % counts.back()));
  }
  place = {element, place.offset % size, fmt::format("{}[{}]{}", place.path, position, inner)};
  return true;
}

bool enter_member(Place& place) {
  Entry found;
  for (Entry member = place.type.first_child(); member; member = member.next_sibling()) {
    if ((member.tag() != DW_TAG_member && member.tag() != DW_TAG_inheritance) ||
        !member.has(DW_AT_data_member_location) || member.has(DW_AT_bit_size) ||
        place.offset - member.number(DW_AT_data_member_location) >= size_of(type_of(member))) {
      continue;
    }
    // An empty base class has a size, but shares it with what follows.
    if (!found || size_of(type_of(member)) >= size_of(type_of(found))) found = member;
  }
  if (!found) return false;
  // The insides of std::atomic or std::array are not what the user wrote.
  const std::string_view name = found.name();
  if (!name.empty() && !name.starts_with("_M_") && !name.starts_with("__")) {
    place.path += fmt::format(".{}", name);
  }
  place.offset -= found.number(DW_AT_data_member_location);
  place.type = type_of(found);
  return true;
}

}  // namespace

void find_variables(DebugInfo& debug_info, VariableEntries& wanted) {
  debug_info.visit_units([&](Entry unit) {
    search(unit, wanted, 0);
    return std::ranges::any_of(wanted, [](const auto& variable) { return !variable.second; });
  });
}

// A union ends the descent, since nothing says which of its members is in use.
std::string member_at(Entry variable, std::uint64_t offset) {
  Place place{type_of(variable), offset};
  for (int depth = 0; depth < kDeepestNesting; ++depth) {
    const int tag = place.type.tag();
    const bool has_members = tag == DW_TAG_structure_type || tag == DW_TAG_class_type;
    if (!(tag == DW_TAG_array_type ? enter_element(place) : has_members && enter_member(place))) {
      break;
    }
  }
  return place.path + (place.offset == 0 ? "" : fmt::format("+{:#x}", place.offset));
}

}  // namespace callsift::symbolizer

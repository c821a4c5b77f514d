#include "symbolizer/dwarf/debug_info.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "symbolizer/elf/decompression.hpp"
#include "symbolizer/file_search.hpp"

namespace callsift::symbolizer {
namespace fs = std::filesystem;

DebugInfo::Reader::Reader(const ElfFile& file) : unpacked(unpack_dwarf(file)) {
  dwarf.reset(dwarf_begin_elf((unpacked ? *unpacked : file).handle(), DWARF_C_READ, nullptr));
  if (!dwarf) throw UnusableFile(fmt::format("has corrupt DWARF ({})", dwarf_errmsg(-1)));
}

DebugInfo::DebugInfo(const ElfFile& file, const Options& options)
    : file_(file), supplement_file_(find_supplement(file, options)), reader_(file) {
  if (supplement_file_) {
    // libdw would look for it too, but without checking its build ID, and would block on a FIFO.
    dwarf_setalt(reader_.dwarf.get(), supplement_.emplace(*supplement_file_).dwarf.get());
  }
  index_units();
}

// From the units' own ranges, because clang writes no `.debug_aranges`.
void DebugInfo::index_units() {
  std::vector<RangeIndex<Entry>::Range> ranges;
  Dwarf_CU* unit = nullptr;
  Dwarf_Die die;
  int status = 0;
  while ((status = dwarf_get_units(reader_.dwarf.get(), unit, &unit, nullptr, nullptr, &die,
                                   nullptr)) == 0) {
    const Entry root(die);
    root.for_each_range([&](std::uint64_t begin, std::uint64_t end) {
      if (file_.code_section_at(begin)) ranges.push_back({begin, end, root});
    });
  }
  if (status < 0) problem_ = fmt::format("'{}' has corrupt DWARF", file_.path());
  unit_ranges_ = RangeIndex<Entry>(std::move(ranges));
}

Unit* DebugInfo::unit_at(std::uint64_t address) {
  const auto* range = unit_ranges_.find(address);
  if (!range) return nullptr;
  const Entry unit = range->value;
  auto known = units_.find(unit.id());
  if (known == units_.end()) {
    known = units_.try_emplace(unit.id(), entries_of(unit), unit, file_).first;
  }
  return &known->second;
}

void DebugInfo::visit_units(const std::function<bool(Entry)>& visit) {
  Dwarf_CU* unit = nullptr;
  Dwarf_Die die;
  while (dwarf_get_units(reader_.dwarf.get(), unit, &unit, nullptr, nullptr, &die, nullptr) == 0) {
    if (die.addr != nullptr && !visit(entries_of(Entry(die)))) return;
  }
}

/// With split DWARF, the entries are in a `.dwo` file.
Entry DebugInfo::entries_of(Entry unit) {
  Dwarf_Attribute attribute;
  // Not Entry::text: for an attribute that a skeleton lacks, libdw would open the file already.
  if (!dwarf_attr(unit.raw(), DW_AT_dwo_name, &attribute) &&
      !dwarf_attr(unit.raw(), DW_AT_GNU_dwo_name, &attribute)) {
    return unit;
  }
  const char* text = dwarf_formstring(&attribute);
  const fs::path name = text ? text : "";
  const char* folder = dwarf_formstring(dwarf_attr(unit.raw(), DW_AT_comp_dir, &attribute));

  // These are the two places that libdw opens, and it would block on a FIFO.
  std::error_code error;
  const fs::path home = fs::weakly_canonical(file_.path(), error).parent_path();
  const fs::path as_built = home / (folder ? folder : "") / name;
  Dwarf_Die split{};
  if (!fs::is_other(home / name, error) && !fs::is_other(as_built, error)) {
    dwarf_cu_info(unit.raw()->cu, nullptr, nullptr, nullptr, &split, nullptr, nullptr, nullptr);
  }
  if (split.addr) return Entry(split);

  if (fs::exists(file_.path() + ".dwp", error)) {
    problem_ = fmt::format("libdw cannot read '{}.dwp'; keep the .dwo files that it was made of",
                           file_.path());
  } else {
    problem_ = fmt::format("'{}' is missing or belongs to another build", as_built.string());
  }
  return unit;
}

}  // namespace callsift::symbolizer

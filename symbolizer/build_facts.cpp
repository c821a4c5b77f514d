#include "symbolizer/build_facts.hpp"

#include <algorithm>

#include "symbolizer/dwarf/debug_info.hpp"
#include "symbolizer/file_search.hpp"
#include "symbolizer/go/table_search.hpp"

namespace callsift::symbolizer {
namespace {

constexpr std::uint64_t kProbes = 32;

bool is_unoptimised(Unit& unit, std::uint64_t address) {
  const std::string_view producer = unit.root().text(DW_AT_producer);
  const auto mentions = [&](std::string_view text) { return producer.find(text) != producer.npos; };
  // GCC lists its flags, among them always an -m one, unless it was told not to. The last -O
  // counts.
  if (const std::size_t level = producer.rfind(" -O"); level != producer.npos) {
    return producer.substr(level).starts_with(" -O0");
  }
  if (producer.starts_with("GNU ")) return mentions(" -m");
  // clang lists none, but describes a function's calls exactly when it optimises, from DWARF 5 on.
  Dwarf_Half version = 0;
  dwarf_cu_info(unit.root().raw()->cu, &version, nullptr, nullptr, nullptr, nullptr, nullptr,
                nullptr);
  if (!mentions("clang version") || version < 5) return false;
  const std::vector<Entry> functions = unit.functions_at(address);
  return !functions.empty() && functions.front().has(DW_AT_frame_base) &&
         !functions.front().has(DW_AT_call_all_calls);
}

std::vector<bool> unoptimised_in(const ModuleFiles& files, std::span<const std::uint64_t> addresses,
                                 const Options& options) {
  std::vector<bool> found(addresses.size());
  if (files.with_dwarf() == nullptr) return found;
  try {
    DebugInfo debug_info(*files.with_dwarf(), options);
    for (std::size_t i = 0; i < addresses.size(); ++i) {
      Unit* unit = debug_info.unit_at(addresses[i]);
      found[i] = unit != nullptr && is_unoptimised(*unit, addresses[i]);
    }
  } catch (const std::runtime_error&) {
    // DWARF that cannot be read shows nothing. Naming tells the user of it.
  }
  return found;
}

}  // namespace

std::vector<bool> unoptimised_at(const Binary& binary, std::span<const std::uint64_t> addresses,
                                 const Options& options) {
  return unoptimised_in(find_module_files(binary, options), addresses, options);
}

BuildFacts build_facts(const std::string& path, const Options& options) {
  Binary binary{.path = path};
  try {
    binary.build_id = ElfFile::open(path).build_id();
  } catch (const UnusableFile&) {
    return {};
  }
  const ModuleFiles files = find_module_files(binary, options);
  if (!files.binary) return {};
  BuildFacts facts{.is_elf = true,
                   .has_symbols = files.binary->section(".symtab") || files.separate || files.mini,
                   .has_dwarf = files.with_dwarf() != nullptr,
                   .has_unwind_table = files.binary->section(".eh_frame") != nullptr};
  facts.has_dwarf |= find_go_tables(*files.binary).has_value();  // they tell the same
  facts.has_unwind_table |= has_go_code(*files.binary);
  if (const Section* text = files.binary->section(".text")) {
    // The C library's start-up code comes first, and is most of a small program.
    constexpr std::uint64_t kStartUpBytes = 256;
    const std::uint64_t skipped = std::min(kStartUpBytes, text->header.sh_size - 1);
    std::vector<std::uint64_t> probes(kProbes);
    for (std::uint64_t i = 0; i < kProbes; ++i) {
      probes[i] = text->header.sh_addr + skipped + (text->header.sh_size - skipped) * i / kProbes;
    }
    const std::uint64_t hits = std::ranges::count(unoptimised_in(files, probes, options), true);
    facts.mostly_unoptimised = hits > kProbes / 2;
  }
  return facts;
}

}  // namespace callsift::symbolizer

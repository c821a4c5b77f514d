#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "model/notes/make_note.hpp"
#include "model/text/short_names.hpp"
#include "profiler/binaries/listing.hpp"
#include "profiler/binaries/naming.hpp"
#include "symbolizer/elf/symbol_table.hpp"
#include "symbolizer/elf/unwind_entries.hpp"
#include "symbolizer/file_search.hpp"

namespace callsift {
namespace {

using Range = std::pair<std::uint64_t, std::uint64_t>;

/// Code can be decoded only from a known start, so whole functions are.
std::set<Range> ranges_with_cost(const symbolizer::ModuleFiles& files,
                                 const symbolizer::ElfFile& binary,
                                 const FunctionPositions& positions) {
  const symbolizer::UnwindEntries entries = symbolizer::read_unwind_entries(binary);
  const symbolizer::SymbolTable symbols(
      std::array{files.separate ? &*files.separate : nullptr, &binary},
      symbolizer::SymbolTable::Kind::code);
  std::set<Range> ranges;
  for (const auto& [address, costs] : positions.addresses) {
    if (const auto* symbol = symbols.holding(address)) {
      ranges.emplace(symbol->begin, symbol->end);
    } else if (const auto* entry = entries.find(address)) {
      ranges.emplace(entry->begin, entry->end);
    }
  }
  return ranges;
}

void add_instructions(symbolizer::Bytes bytes, std::uint64_t address,
                      const FunctionPositions& positions, Listing& listing) {
  for (Disassembled& decoded : disassemble(bytes, address)) {
    ListedInstruction& listed =
        listing.instructions.emplace_back(ListedInstruction{std::move(decoded)});
    for (auto inside = positions.addresses.lower_bound(listed.address);
         inside != positions.addresses.end() && inside->first - listed.address < listed.size;
         ++inside) {
      listed.costs.self += inside->second.self;
      listed.costs.total += inside->second.total;
    }
  }
}

bool misses_some_cost(const Listing& listing) {
  std::uint64_t placed = 0;
  for (const ListedInstruction& one : listing.instructions) placed += one.costs.self.amount;
  return listing.instructions.empty() || placed < listing.function.self.amount;
}

/// Of a function that was inlined, keeps only its own instructions among those of its hosts.
void keep_instructions_of(const symbolizer::Names& names, std::string_view name, Listing& listing) {
  const auto name_of = [&](const symbolizer::Frame& frame) -> const std::string& {
    return names.functions[frame.function].name;
  };
  // Another tool may spell the name otherwise, but it knows only functions that were not inlined.
  const bool is_known = std::ranges::count(names.functions, name, &symbolizer::Function::name) > 0;
  std::vector<ListedInstruction> all = std::exchange(listing.instructions, {});
  for (std::size_t index = 0; index < all.size(); ++index) {
    ListedInstruction& instruction = all[index];
    const std::vector<symbolizer::Frame>& frames = names.frames[2 * index];
    auto own = std::ranges::find(frames, name, name_of);
    if (own == frames.end()) {
      if (is_known && instruction.costs.total.amount == 0) continue;
      own = frames.begin();
    }
    instruction.file = names.files[own->position.file];
    instruction.line = own->position.line;
    if (instruction.callee != 0) {
      instruction.text += fmt::format(" <{}>", bare_name(name_of(names.frames[2 * index + 1][0])));
    }
    listing.instructions.push_back(std::move(instruction));
  }
}

/// From the recording's own copy: each compilation of the function, one after another.
void list_generated_code(const Profile& profile, const FunctionPositions& positions,
                         Listing& listing) {
  const Function& function = profile.functions[listing.function.function];
  std::map<std::uint64_t, std::string_view> bodies;
  for (const JitFunction& one : profile.jit_functions) {
    if (one.module == function.module && one.name == function.name && !one.code.empty()) {
      bodies[one.address] = one.code;
    }
  }
  for (const auto& [address, code] : bodies) {
    add_instructions(std::as_bytes(std::span(code)), address, positions, listing);
  }
  if (misses_some_cost(listing)) listing.notes.push_back(make_note("generated_code_gone"));
}

}  // namespace

void list_instructions(const Profile& profile, const FunctionPositions& positions,
                       const symbolizer::Options& naming, Listing& listing) {
  const Function& function = profile.functions[listing.function.function];
  if (function.module == kNone || positions.addresses.empty()) {
    listing.notes.push_back(holds_only_calls(profile) ? make_note("no_addresses")
                                                      : make_note("code_in_no_file"));
    return;
  }
  const Module& module = profile.modules[function.module];
  if (module.path == kJitPath) return list_generated_code(profile, positions, listing);
  const symbolizer::Binary binary = binary_of(profile, function.module);
  const symbolizer::ModuleFiles files = symbolizer::find_module_files(binary, naming);
  if (!files.binary) {
    listing.notes.push_back(
        make_note("no_instructions", module.path,
                  files.file_problem.empty() ? "is missing or changed" : files.file_problem));
    return;
  }
  for (const auto& [begin, end] : ranges_with_cost(files, *files.binary, positions)) {
    const symbolizer::Bytes rest = files.binary->bytes_at(begin);
    add_instructions(rest.first(std::min(rest.size(), end - begin)), begin, positions, listing);
  }
  std::vector<std::uint64_t> addresses;  // each instruction's own, then its callee's
  for (const ListedInstruction& one : listing.instructions) {
    addresses.insert(addresses.end(), {one.address, one.callee != 0 ? one.callee : one.address});
  }
  if (misses_some_cost(listing)) listing.notes.push_back(make_note("undelimited_code"));
  keep_instructions_of(symbolizer::symbolize(binary, addresses, {}, naming), function.name,
                       listing);
}

}  // namespace callsift

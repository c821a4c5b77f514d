#include "profiler/binaries/listing.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <set>

#include "model/kernel_code.hpp"
#include "model/notes/make_note.hpp"
#include "model/text/short_names.hpp"
#include "profiler/analysis/query/function_lookup.hpp"
#include "profiler/binaries/naming.hpp"
#include "profiler/binaries/symbol_advice.hpp"
#include "symbolizer/elf/symbol_table.hpp"
#include "symbolizer/elf/unwind_entries.hpp"
#include "symbolizer/file_search.hpp"

namespace callsift {
namespace {

constexpr std::uint32_t kContext = 3;      // lines around each that has a cost
constexpr std::uint32_t kLongestGap = 20;  // a stretch without cost that is still shown

using LineCosts = std::map<std::uint32_t, SelfAndTotal>;

/// What a source file is older than, unless it was changed; 0 if that is unknown.
std::int64_t built_ns(const Profile& profile, const Function& function) {
  const std::int64_t linked =
      function.module == kNone ? 0 : profile.modules[function.module].modified_ns;
  return linked != 0 ? linked : profile.run.started_unix_ns;
}

std::optional<std::vector<std::string>> read_source(const std::string& path, std::int64_t built,
                                                    Notes& notes) {
  struct stat status {};
  const bool is_found = ::stat(path.c_str(), &status) == 0;
  std::ifstream in;
  if (is_found && S_ISREG(status.st_mode)) in.open(path);  // a FIFO would never answer
  if (!in.is_open()) {
    const bool is_special = is_found && !S_ISREG(status.st_mode);
    notes.push_back(
        make_note("source_missing", path,
                  is_special ? "Not a regular file" : std::generic_category().message(errno)));
    return std::nullopt;
  }
  if (built != 0 && status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec > built) {
    notes.push_back(make_note("source_newer", path));
  }
  std::vector<std::string> lines;
  for (std::string line; std::getline(in, line); lines.push_back(line)) {
    if (line.ends_with('\r')) line.pop_back();
    if (lines.empty() && line.starts_with("\xEF\xBB\xBF")) line.erase(0, 3);
  }
  return lines;
}

std::set<std::uint32_t> lines_to_show(const LineCosts& costs, std::uint32_t definition,
                                      std::size_t length) {
  std::set<std::uint32_t> anchors;
  for (const auto& [line, cost] : costs) anchors.insert(line);
  std::set<std::uint32_t> shown = anchors;
  anchors.insert(definition);
  std::uint32_t previous = 0;
  for (const std::uint32_t anchor : anchors) {
    if (anchor == 0 || anchor > length) continue;
    std::uint32_t first = anchor == definition ? anchor : std::max(anchor, kContext + 1) - kContext;
    if (previous != 0 && anchor - previous <= kLongestGap) first = previous;
    for (std::uint32_t line = first; line <= anchor + kContext && line <= length; ++line) {
      shown.insert(line);
    }
    previous = anchor;
  }
  return shown;
}

ListedFile list_file(const std::string& path, const LineCosts& costs, std::uint32_t definition,
                     std::int64_t built, Notes& notes) {
  const auto source = path.empty() ? std::nullopt : read_source(path, built, notes);
  const std::size_t length = source ? source->size() : 0;
  if (source && !costs.empty() && costs.rbegin()->first > length) {
    notes.push_back(make_note("source_shorter", path, costs.rbegin()->first));
  }
  ListedFile file{path};
  for (const std::uint32_t line : lines_to_show(costs, definition, length)) {
    ListedLine& listed = file.lines.emplace_back(ListedLine{line});
    if (source && line >= 1 && line <= length) listed.text = (*source)[line - 1];
    if (const auto cost = costs.find(line); cost != costs.end()) listed.costs = cost->second;
  }
  return file;
}

Note no_lines_note(const Profile& profile, const Function& function) {
  if (profile.import) return make_note("no_lines_imported");
  if (function.module == kNone) return make_note("no_lines_for_label");
  const std::string& path = profile.modules[function.module].path;
  if (!path.starts_with('/')) return make_note("no_lines", path);
  return make_note("no_lines", path, symbol_advice(path, false));
}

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

/// Adds the lines from the function's definition to its last with a cost. Long stretches without
/// any are left out.
void list_source(const Profile& profile, const FunctionPositions& positions,
                 const symbolizer::Options& naming, Listing& listing) {
  const Function& function = profile.functions[listing.function.function];
  for (const auto& [id, costs] : positions.lines) {
    const bool has_definition = id == function.file;
    const std::string path =
        id == kNone ? "" : symbolizer::mapped_source(profile.files[id], naming.source_map);
    listing.files.insert(has_definition ? listing.files.begin() : listing.files.end(),
                         list_file(path, costs, has_definition ? function.line : 0,
                                   built_ns(profile, function), listing.notes));
  }
  if (positions.lines.size() == 1 && positions.lines.contains(kNone)) {
    listing.notes.push_back(no_lines_note(profile, function));
  }
}

/// Adds the function's instructions: its own body and its inlined copies, where they have a cost.
void list_instructions(const Profile& profile, const FunctionPositions& positions,
                       const symbolizer::Options& naming, Listing& listing) {
  const Function& function = profile.functions[listing.function.function];
  if (function.module == kNone || positions.addresses.empty()) {
    listing.notes.push_back(holds_only_calls(profile) ? make_note("no_addresses")
                                                      : make_note("code_in_no_file"));
    return;
  }
  const Module& module = profile.modules[function.module];
  if (module.role == ModuleRole::script) {
    return listing.notes.push_back(make_note("script_has_no_instructions"));
  }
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

}  // namespace

Listings list_functions(const Profile& profile, const Metric& metric, std::string_view name,
                        bool with_instructions, const symbolizer::Options& naming) {
  const FunctionCosts costs = function_costs(profile, metric);
  Listings found{.whole = costs.whole};
  for (const FunctionCost& function : find_functions(profile, costs, name)) {
    Listing& listing = found.listings.emplace_back(Listing{function});
    if (is_kernel_module(profile, profile.functions[function.function].module)) {
      listing.notes.push_back(make_note("kernel_code"));
      continue;
    }
    const FunctionPositions positions = position_costs(profile, metric, function.function);
    list_source(profile, positions, naming, listing);
    if (with_instructions) list_instructions(profile, positions, naming, listing);
  }
  return found;
}

}  // namespace callsift

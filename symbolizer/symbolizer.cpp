#include "symbolizer/symbolizer.hpp"

#include <fmt/format.h>

#include <map>
#include <tuple>

#include "symbolizer/demangle.hpp"
#include "symbolizer/dwarf/function_names.hpp"
#include "symbolizer/dwarf/source_paths.hpp"
#include "symbolizer/dwarf/variables.hpp"
#include "symbolizer/file_search.hpp"
#include "symbolizer/outlined_bodies.hpp"
#include "symbolizer/x86_64/stubs.hpp"

namespace callsift::symbolizer {
namespace {

/// Names code from the best evidence that there is: DWARF, a symbol, or an unwind entry.
class CodeNamer {
 public:
  CodeNamer(const Binary& binary, const ModuleFiles& files, const Options& options, Names& names)
      : binary_(binary),
        file_(files.binary ? &*files.binary : nullptr),
        names_(names),
        symbols_(files.with_symbols(), SymbolTable::Kind::code),
        function_names_(symbols_),
        sources_(names.files, options.source_map) {
    if (file_) stubs_.emplace(*file_, symbols_);
    if (const ElfFile* file = files.with_dwarf()) {
      try {
        debug_info_.emplace(*file, options);
      } catch (const std::runtime_error& error) {
        names.debug_problem = fmt::format("'{}' {}", file->path(), error.what());
      }
    }
  }

  void name(std::span<const std::uint64_t> addresses) {
    names_.frames.reserve(addresses.size());
    for (const std::uint64_t address : addresses) names_.frames.push_back(frames_at(address));
    if (debug_info_ && !debug_info_->problem().empty()) {
      names_.debug_problem = debug_info_->problem();
    }
  }

 private:
  std::vector<Frame> frames_at(std::uint64_t address) {
    Unit* unit = debug_info_ ? debug_info_->unit_at(address) : nullptr;
    const std::optional<std::uint32_t> writer = writer_of_body(address);
    if (!unit) return {{writer ? *writer : undescribed_function(address)}};
    std::vector<Frame> frames;
    for (const Entry& entry : unit->functions_at(address)) {
      if (!frames.empty() && is_outlined(entry.name())) continue;  // inlined into its writer
      const std::optional<std::uint32_t> function =
          frames.empty() && writer ? writer : described_function(*unit, entry);
      if (!frames.empty()) {
        if (!function) continue;
        frames.back().position = sources_.of_call(*unit, entry);
      }
      frames.push_back({function ? *function : undescribed_function(address)});
    }
    if (frames.empty()) frames.push_back({writer ? *writer : undescribed_function(address)});
    frames.back().position = sources_.of_address(*unit, address);
    return frames;
  }

  std::optional<std::uint32_t> writer_of_body(std::uint64_t address) {
    const std::optional<std::uint64_t> place = bodies_.place_of_directive(address);
    return place ? std::optional(frames_at(*place).back().function) : std::nullopt;
  }

  std::optional<std::uint32_t> described_function(Unit& unit, Entry entry) {
    const Entry origin = function_names_.writer_of(entry.origin());
    const auto [known, is_new] = by_entry_.try_emplace({&unit, origin.id()});
    if (!is_new) return known->second;
    const FunctionName name = function_names_.of(unit, origin);
    if (name.declared.empty()) return std::nullopt;
    known->second =
        intern({name.declared, sources_.of_definition(unit, function_names_.placed(origin)),
                Evidence::debug_info});
    if (!name.linked.empty()) names_.functions[*known->second].name = name.linked;
    return known->second;
  }

  std::uint32_t undescribed_function(std::uint64_t address) {
    if (std::string stub = stubs_ ? stubs_->name_at(address) : ""; !stub.empty()) {
      return intern({std::move(stub), {}, Evidence::symbol});
    }
    if (const auto* symbol = symbols_.holding(address)) return function_of(symbol->value);

    if (!unwind_entries_) unwind_entries_ = file_ ? read_unwind_entries(*file_) : UnwindEntries();
    if (const Symbol* symbol = sizeless_symbol(address)) return function_of(*symbol);
    const auto* entry = unwind_entries_->find(address);
    if (entry && !binary_.image.empty()) {
      // The vDSO has no debug file, and exports some functions as a mere jump to their body.
      if (const Symbol* symbol = only_jump_to(entry->begin, *file_, symbols_)) {
        return function_of(*symbol);
      }
    }
    if (entry) {
      if (!cancellation_stubs_) {
        cancellation_stubs_ = find_cancellation_stubs(*file_, symbols_, *unwind_entries_);
      }
      if (const auto stub = cancellation_stubs_->find(entry->begin);
          stub != cancellation_stubs_->end()) {
        return intern({std::string(stub->second), {}, Evidence::symbol});
      }
    }
    const std::string module = binary_.path.substr(binary_.path.rfind('/') + 1);
    return intern({printable(fmt::format("{}+{:#x}", module, entry ? entry->begin : address))});
  }

  /// Assembly may give a symbol no size. It reaches as far as its unwind entry, or if it has none,
  /// up to the next function: but that is known only where no symbol was stripped.
  const Symbol* sizeless_symbol(std::uint64_t address) const {
    const auto* entry = unwind_entries_->preceding(address);
    const bool inside_entry = entry && address < entry->end;
    const auto* symbol = symbols_.preceding(inside_entry ? entry->begin : address);
    if (!symbol || symbol->end != symbol->begin) return nullptr;
    if (inside_entry) return symbol->begin == entry->begin ? &symbol->value : nullptr;
    const Section* section = file_ ? file_->code_section_at(address) : nullptr;
    const bool reaches = symbols_.complete() && section && section->holds(symbol->begin) &&
                         (!entry || entry->end <= symbol->begin);
    return reaches ? &symbol->value : nullptr;
  }

  std::uint32_t function_of(const Symbol& symbol) {
    const auto [known, is_new] = by_symbol_.try_emplace(&symbol);
    if (is_new) {
      known->second = intern({readable_name(symbol.name), {}, Evidence::symbol},
                             symbols_.scope_of_function(symbol));
    }
    return known->second;
  }

  std::uint32_t intern(Function function, std::uint32_t scope = 0) {
    const auto [known, is_new] = by_identity_.try_emplace(
        {function.definition.file, function.definition.line, scope, function.name},
        names_.functions.size());
    if (is_new) names_.functions.push_back(std::move(function));
    return known->second;
  }

  const Binary& binary_;
  const ElfFile* file_;
  Names& names_;
  SymbolTable symbols_;
  FunctionNames function_names_;
  SourcePaths sources_;
  std::optional<PltStubs> stubs_;
  std::optional<DebugInfo> debug_info_;
  OutlinedBodies bodies_{file_, symbols_, debug_info_, sources_};
  std::optional<UnwindEntries> unwind_entries_;          // read at first need
  std::optional<CancellationStubs> cancellation_stubs_;  // likewise
  std::map<std::pair<const Unit*, const void*>, std::optional<std::uint32_t>> by_entry_;
  std::unordered_map<const Symbol*, std::uint32_t> by_symbol_;
  std::map<std::tuple<std::uint32_t, std::uint32_t, std::uint32_t, std::string>, std::uint32_t>
      by_identity_;
};

std::string variable_at(const SymbolTable& symbols, std::uint64_t address) {
  const SymbolTable::Entry* symbol = symbols.holding(address);
  if (!symbol) return "";
  const std::uint64_t offset = address - symbol->begin;
  return readable_variable_name(symbol->value.name) +
         (offset == 0 ? "" : fmt::format("+{:#x}", offset));
}

std::vector<std::string> variables_at(const ModuleFiles& files,
                                      std::span<const std::uint64_t> addresses) {
  if (addresses.empty()) return {};
  const SymbolTable symbols(files.with_symbols(), SymbolTable::Kind::data);
  std::vector<std::string> variables;
  for (const std::uint64_t address : addresses) variables.push_back(variable_at(symbols, address));
  return variables;
}

}  // namespace

struct OpenedBinary::State {
  Binary binary;
  Options options;
  ModuleFiles files = find_module_files(binary, options);
  Names names{.file_problem = files.file_problem, .debug_problem = files.debug_problem};
  CodeNamer namer{binary, files, options, names};
};

OpenedBinary::OpenedBinary(Binary binary, Options options)
    : state_(new State{std::move(binary), std::move(options)}) {}

OpenedBinary::~OpenedBinary() = default;

Names OpenedBinary::symbolize(std::span<const std::uint64_t> code,
                              std::span<const std::uint64_t> data) {
  state_->namer.name(code);
  state_->names.variables = variables_at(state_->files, data);
  return std::move(state_->names);
}

Names symbolize(const Binary& binary, std::span<const std::uint64_t> code,
                std::span<const std::uint64_t> data, const Options& options) {
  if (!code.empty()) return OpenedBinary(binary, options).symbolize(code, data);
  const ModuleFiles files = find_module_files(binary, options);
  return {.variables = variables_at(files, data),
          .file_problem = files.file_problem,
          .debug_problem = files.debug_problem};
}

std::vector<NamedData> name_data(const Binary& binary, std::span<const std::uint64_t> addresses,
                                 const Options& options) {
  const ModuleFiles files = find_module_files(binary, options);
  const SymbolTable symbols(files.with_symbols(), SymbolTable::Kind::data);
  VariableEntries variables;
  for (const std::uint64_t address : addresses) {
    if (const auto* symbol = symbols.holding(address)) variables[symbol->begin];
  }
  std::optional<DebugInfo> debug_info;
  if (const ElfFile* file = variables.empty() ? nullptr : files.with_dwarf()) {
    try {
      find_variables(debug_info.emplace(*file, options), variables);
    } catch (const std::runtime_error&) {
      // Offsets stand in for members. Naming the module's code reports what is wrong.
    }
  }
  std::vector<NamedData> names;
  for (const std::uint64_t address : addresses) {
    NamedData& name = names.emplace_back();
    if (const auto* symbol = symbols.holding(address)) {
      name = {readable_variable_name(symbol->value.name),
              member_at(variables[symbol->begin], address - symbol->begin)};
    }
  }
  return names;
}

}  // namespace callsift::symbolizer

#include "symbolizer/data_names.hpp"

#include "symbolizer/demangle.hpp"
#include "symbolizer/dwarf/variables.hpp"
#include "symbolizer/elf/symbol_table.hpp"
#include "symbolizer/file_search.hpp"

namespace callsift::symbolizer {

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

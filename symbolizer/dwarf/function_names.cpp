#include "symbolizer/dwarf/function_names.hpp"

#include <algorithm>

#include "symbolizer/demangle.hpp"
#include "symbolizer/dwarf/cpp_spelling.hpp"

namespace callsift::symbolizer {
namespace {

enum class Language { c, assembly, cpp, nested };

Language language_of(const Unit& unit, Entry function) {
  // Under LTO the function's own unit knows; the units that dwz makes do not say.
  const std::uint32_t own = function.declaration().unit().number(DW_AT_language);
  switch (own != 0 ? own : unit.root().number(DW_AT_language)) {
    case DW_LANG_Mips_Assembler:
      return Language::assembly;
    case DW_LANG_C_plus_plus:
    case DW_LANG_C_plus_plus_03:
    case DW_LANG_C_plus_plus_11:
    case DW_LANG_C_plus_plus_14:
      return Language::cpp;
    case DW_LANG_Fortran77:
    case DW_LANG_Fortran90:
    case DW_LANG_Fortran95:
    case DW_LANG_Fortran03:
    case DW_LANG_Fortran08:
      return Language::nested;
    default:
      return Language::c;
  }
}

}  // namespace

Entry FunctionNames::writer_of(Entry function) {
  for (int depth = 0; depth < kDeepestNesting && is_outlined(function.name()); ++depth) {
    const Entry outer = scopes_.around(function.declaration());
    if (outer.tag() != DW_TAG_subprogram) break;
    function = outer.origin();
  }
  return function;
}

FunctionName FunctionNames::of(Unit& unit, Entry function) {
  const std::string_view linkage_name = function.linkage_name();
  if (is_mangled(linkage_name)) return {readable_name(linkage_name)};
  const std::string_view name = function.name();
  if (name.empty() || is_mangled(name)) {
    return {readable_name(name.empty() ? linkage_name : name)};
  }
  const Language language = language_of(unit, function);
  if (language == Language::nested) return {path_of(function)};
  if (language != Language::cpp) {
    return {readable_name(name), public_alias(unit, function, language == Language::assembly)};
  }
  return {describes_types(function) ? spell_cpp_function(function, scopes_) : readable_name(name),
          demangled_symbol(unit, function)};
}

Entry FunctionNames::placed(Entry function) {
  for (int depth = 0; function && depth < kDeepestNesting; ++depth) {
    if (function.attribute(DW_AT_decl_file)) return function;
    function = scopes_.around(function.declaration());
    if (function.tag() == DW_TAG_namespace) break;
  }
  return {};
}

std::string FunctionNames::public_alias(Unit& unit, Entry function, bool is_assembly) const {
  for (const std::uint64_t body : unit.bodies_of(function)) {
    const auto aliases = symbols_.aliases(body);
    const auto own = std::ranges::find_if(aliases, [&](const auto* alias) {
      return alias->value.name == function.name() || alias->value.name == function.linkage_name();
    });
    if (own == aliases.end()) continue;
    // An alias that is no more public is another function, which the linker folded into this.
    const Symbol& best = aliases.front()->value;
    if (is_assembly || more_public(best, (*own)->value) || (*own)->value.name != function.name()) {
      return best.name.starts_with("__GI_") ? "" : readable_name(best.name);
    }
  }
  return "";
}

std::string FunctionNames::demangled_symbol(Unit& unit, Entry function) const {
  const std::string_view name = function.name();
  const std::string_view stem = name.substr(0, name.find('<'));
  for (const std::uint64_t body : unit.bodies_of(function)) {
    for (const SymbolTable::Entry* alias : symbols_.aliases(body)) {
      std::string candidate = readable_name(alias->value.name);
      if (candidate.find(stem) != candidate.npos) return candidate;
    }
  }
  return "";
}

/// As in `module::procedure::contained`.
std::string FunctionNames::path_of(Entry function) {
  std::string path(function.name());
  Entry scope = scopes_.around(function.declaration());
  for (; !scope.name().empty(); scope = scopes_.around(scope)) {
    path.insert(0, "::").insert(0, scope.name());
  }
  return printable(path);
}

/// With `-g1` there are no parameters to see, which is not to say that the function has none.
bool FunctionNames::describes_types(Entry function) {
  if (function.attribute(DW_AT_type)) return true;
  const std::vector<Entry>& entries = scopes_.children(function.declaration().unit());
  return std::any_of(entries.begin(), entries.end(), [](const Entry& entry) {
    return entry.tag() == DW_TAG_base_type || entry.tag() == DW_TAG_imported_unit;
  });
}

}  // namespace callsift::symbolizer

#include "symbolizer/dwarf/cpp_spelling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "symbolizer/demangle.hpp"

namespace callsift::symbolizer {
namespace {

/// Types can nest to exponential length, or in a circle. What is past the budget becomes `...`.
constexpr int kMostEntriesInAName = 400;

std::string with_standard_integers(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kSpellings = {{
      {"long long unsigned int", "unsigned long long"},
      {"long unsigned int", "unsigned long"},
      {"short unsigned int", "unsigned short"},
      {"__int128 unsigned", "unsigned __int128"},
      {"long long int", "long long"},
      {"long int", "long"},
      {"short int", "short"},
  }};
  std::string result(text);
  for (const auto& [gcc, standard] : kSpellings) {
    for (std::size_t at = 0; (at = result.find(gcc, at)) != result.npos;) {
      result.replace(at, gcc.size(), standard);
    }
  }
  return result;
}

/// Where a name's template arguments open, or npos.
std::size_t arguments_start(std::string_view name) {
  if (!name.ends_with('>') || name.ends_with("operator<=>")) return name.npos;
  int depth = 0;
  for (std::size_t i = name.size(); i-- > 1;) {
    depth += (name[i] == '>') - (name[i] == '<');
    if (depth == 0) return i;
  }
  return name.npos;
}

std::vector<std::string_view> split_arguments(std::string_view list) {
  std::vector<std::string_view> arguments;
  int depth = 0;
  std::size_t start = 0;
  for (std::size_t i = 0; i < list.size(); ++i) {
    depth += (list[i] == '<' || list[i] == '(') - (list[i] == '>' || list[i] == ')');
    if (depth != 0 || list[i] != ',') continue;
    arguments.push_back(list.substr(start, i - start));
    start = std::min(i + 2, list.size());
  }
  arguments.push_back(list.substr(start));
  return arguments;
}

void append_item(std::string& list, const std::string& item) {
  list += list.empty() ? item : ", " + item;
}

/// Adds the children that have either tag, looking inside parameter packs.
void collect_parameters(Entry owner, int tag, int other_tag, std::vector<Entry>& found) {
  for (Entry child = owner.first_child(); child; child = child.next_sibling()) {
    const bool is_pack = child.tag() == DW_TAG_GNU_template_parameter_pack ||
                         child.tag() == DW_TAG_GNU_formal_parameter_pack;
    for (Entry one = is_pack ? child.first_child() : child; one;
         one = is_pack ? one.next_sibling() : Entry()) {
      if (one.tag() == tag || one.tag() == other_tag) found.push_back(one);
    }
  }
}

/// The `operator()` of a lambda's class; absent for any other entry.
Entry call_operator(Entry type) {
  if (type.tag() != DW_TAG_structure_type && type.tag() != DW_TAG_class_type) return {};
  if (!type.name().empty() && !type.name().starts_with("<lambda")) return {};
  for (Entry member = type.first_child(); member; member = member.next_sibling()) {
    if (member.name().starts_with("operator()")) return member;
  }
  return {};
}

class Speller {
 public:
  explicit Speller(Scopes& scopes) : scopes_(scopes) {}

  std::string function(Entry entry, bool with_result) {
    const Entry declaration = entry.declaration();
    const std::string_view name = declaration.name();
    const bool is_template = arguments_start(name) != name.npos;
    const Entry scope = scopes_.around(declaration);
    if (!scope && !is_template && declaration.has(DW_AT_external) && entry.linkage_name().empty()) {
      return std::string(name);  // `main`, or extern "C"
    }
    std::string text = qualified(declaration) + signature(declaration);
    // The mangling of a template has its result, unless it is a constructor.
    const bool constructs =
        scope.name().substr(0, scope.name().find('<')) == name.substr(0, arguments_start(name));
    if (!with_result || !is_template || constructs) return text;
    return type(entry.reference(DW_AT_type)) + ' ' + text;
  }

 private:
  std::string qualified(Entry entry) {
    if (--budget_ < 0) return "...";
    const Entry scope = scopes_.around(entry.declaration());
    if (!scope) return unqualified(entry, scope);
    std::string text = scope.tag() == DW_TAG_subprogram ? function(scope, false) : qualified(scope);
    return text + "::" + unqualified(entry, scope);
  }

  std::string unqualified(Entry entry, Entry scope) {
    if (const Entry call = call_operator(entry)) {
      return fmt::format("{{lambda({})#{}}}", parameters(call),
                         1 + lambdas_before(entry, scope, 0));
    }
    const std::string_view name = entry.name();
    if (name.empty()) {
      return entry.tag() == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed type}";
    }
    const std::size_t start = arguments_start(name);
    if (start == name.npos) return std::string(name);

    // The text does not tell one lambda from another; the entries do, where all of them are there.
    const auto texts = split_arguments(name.substr(start + 1, name.size() - start - 2));
    std::vector<Entry> arguments;
    collect_parameters(entry, DW_TAG_template_type_parameter, DW_TAG_template_value_parameter,
                       arguments);
    if (arguments.size() != texts.size()) return with_standard_integers(name);
    std::string list;
    for (std::size_t i = 0; i < texts.size(); ++i) {
      append_item(list, arguments[i].tag() == DW_TAG_template_type_parameter
                            ? type(arguments[i].reference(DW_AT_type))
                            : std::string(texts[i]));
    }
    return fmt::format("{}<{}{}>", name.substr(0, start), list, list.ends_with('>') ? " " : "");
  }

  int lambdas_before(Entry lambda, Entry scope, int depth) {
    const auto place = [](Entry entry) {
      const Entry placed = entry.has(DW_AT_decl_line) ? entry : call_operator(entry);
      return std::tuple(placed.number(DW_AT_decl_line), placed.number(DW_AT_decl_column),
                        entry.id());
    };
    int count = 0;
    for (const Entry& other : scopes_.children(scope ? scope : lambda.unit())) {
      if (other.tag() == DW_TAG_lexical_block && depth < kDeepestNesting) {
        count += lambdas_before(lambda, other, depth + 1);
      } else if (call_operator(other) && place(other) < place(lambda)) {
        ++count;
      }
    }
    return count;
  }

  std::string parameters(Entry function) {
    std::vector<Entry> all;
    collect_parameters(function, DW_TAG_formal_parameter, DW_TAG_unspecified_parameters, all);
    std::string list;
    for (const Entry& parameter : all) {
      if (parameter.attribute(DW_AT_artificial)) continue;
      append_item(list, parameter.tag() == DW_TAG_unspecified_parameters
                            ? "..."
                            : type(without_qualifiers(parameter.reference(DW_AT_type))));
    }
    return list;
  }

  std::string signature(Entry function) {
    std::vector<Entry> all;
    collect_parameters(function, DW_TAG_formal_parameter, DW_TAG_formal_parameter, all);
    std::string text = '(' + parameters(function) + ')';
    if (!all.empty() && all.front().attribute(DW_AT_artificial)) {
      const Entry self = without_qualifiers(all.front().reference(DW_AT_type));
      if (self.reference(DW_AT_type).tag() == DW_TAG_const_type) text += " const";
    }
    if (function.has(DW_AT_reference)) text += " &";
    if (function.has(DW_AT_rvalue_reference)) text += " &&";
    return text;
  }

  Entry without_qualifiers(Entry type) {
    while ((type.tag() == DW_TAG_const_type || type.tag() == DW_TAG_volatile_type ||
            type.tag() == DW_TAG_restrict_type || type.tag() == DW_TAG_typedef) &&
           !names_a_nameless_type(type) && --budget_ >= 0) {
      type = type.reference(DW_AT_type);
    }
    return type;
  }

  /// In `typedef struct {...} point`, the typedef is the type's name for linkage.
  static bool names_a_nameless_type(Entry type) {
    const Entry target = type.reference(DW_AT_type);
    return type.tag() == DW_TAG_typedef && target.name().empty() && !call_operator(target) &&
           (target.tag() == DW_TAG_structure_type || target.tag() == DW_TAG_union_type ||
            target.tag() == DW_TAG_enumeration_type);
  }

  /// `declarator` is what the types around this one have added, such as ` const*`.
  std::string type(Entry entry, const std::string& declarator = "") {
    if (!entry) return "void" + declarator;
    if (--budget_ < 0) return "...";
    const Entry inner = entry.reference(DW_AT_type);
    const std::string grouped = declarator.empty() ? " " : " (" + declarator + ')';
    switch (entry.tag()) {
      case DW_TAG_pointer_type:
        return type(inner, '*' + declarator);
      case DW_TAG_reference_type:
        return type(inner, '&' + declarator);
      case DW_TAG_rvalue_reference_type:
        return type(inner, "&&" + declarator);
      case DW_TAG_const_type:
        return type(inner, declarator.starts_with(" const") ? declarator : " const" + declarator);
      case DW_TAG_volatile_type:
        return type(inner, " volatile" + declarator);
      case DW_TAG_restrict_type:
        return type(inner, declarator);
      case DW_TAG_typedef:
        if (names_a_nameless_type(entry)) break;
        return type(inner, declarator);
      case DW_TAG_ptr_to_member_type:
        return type(inner, (inner.tag() == DW_TAG_subroutine_type ? "" : " ") +
                               type(entry.reference(DW_AT_containing_type)) + "::*" + declarator);
      case DW_TAG_subroutine_type:
        return type(inner) + grouped + signature(entry);
      case DW_TAG_array_type:
        return type(inner) + grouped + (declarator.empty() ? "" : " ") + bounds(entry);
      case DW_TAG_base_type:
      case DW_TAG_unspecified_type:
        return with_standard_integers(entry.name()) + declarator;
      default:
        if (entry.has(DW_AT_signature)) return type(entry.reference(DW_AT_signature), declarator);
    }
    return qualified(entry) + declarator;
  }

  static std::string bounds(Entry array) {
    std::string text;
    for (Entry range = array.first_child(); range; range = range.next_sibling()) {
      text += range.has(DW_AT_upper_bound)
                  ? fmt::format("[{}]", range.number(DW_AT_upper_bound) + 1)
                  : "[]";
    }
    return text;
  }

  Scopes& scopes_;
  int budget_ = kMostEntriesInAName;
};

}  // namespace

std::string spell_cpp_function(Entry function, Scopes& scopes) {
  return printable(Speller(scopes).function(function, true));
}

}  // namespace callsift::symbolizer

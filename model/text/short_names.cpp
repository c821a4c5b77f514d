#include "model/text/short_names.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include <boost/algorithm/string/erase.hpp>
#include <boost/algorithm/string/replace.hpp>

#include "model/text/printable.hpp"

namespace callsift {
namespace {

constexpr std::size_t kOrdinaryWidth = 72;
constexpr std::string_view kAnonymous = "(anonymous namespace)";

/// A pair of brackets that may be emptied.
struct Group {
  std::size_t open = 0;
  std::size_t close = 0;
  std::size_t depth = 0;  // pairs around it
};

/// How many characters at the start of `rest` only look like brackets.
std::size_t false_brackets(std::string_view before, std::string_view rest) {
  constexpr std::array kOperators = {"()", "<=>", "<<=", ">>=", "<<", ">>", "<=", ">=", "<", ">"};
  if (rest.starts_with(kAnonymous)) return kAnonymous.size();
  if (rest.starts_with("->")) return 2;
  if (!before.ends_with("operator")) return 0;
  for (const std::string_view sign : kOperators) {
    if (rest.starts_with(sign)) return sign.size();
  }
  return 0;
}

/// In the order in which they open. None, if the brackets do not pair up.
std::vector<Group> groups_of(std::string_view name) {
  if (name.find(".(*") != name.npos) return {};  // the receiver of a method in Go
  std::vector<Group> groups;
  std::vector<std::size_t> open;
  for (std::size_t at = 0; at < name.size(); ++at) {
    if (const std::size_t skipped = false_brackets(name.substr(0, at), name.substr(at))) {
      at += skipped - 1;
    } else if (name[at] == '<' || name[at] == '(') {
      groups.push_back({at, 0, open.size()});
      open.push_back(groups.size() - 1);
    } else if (name[at] == '>' || name[at] == ')') {
      if (open.empty()) return {};
      groups[open.back()].close = at;
      open.pop_back();
    }
  }
  return open.empty() ? groups : std::vector<Group>();
}

template <typename Chosen>
std::string emptied(std::string_view name, const std::vector<Group>& groups, Chosen is_chosen) {
  std::string text;
  std::size_t copied = 0;
  for (const Group& group : groups) {
    if (group.open < copied || group.close == group.open + 1 || !is_chosen(group)) continue;
    text.append(name.substr(copied, group.open + 1 - copied)).append("…");
    copied = group.close;
  }
  return text.append(name.substr(copied));
}

}  // namespace

std::string short_name(std::string_view name) {
  if (name.size() <= kOrdinaryWidth) return std::string(name);
  std::string plain = boost::replace_all_copy(std::string(name), "std::__cxx11::", "std::");
  boost::replace_all(plain,
                     "std::basic_string<char, std::char_traits<char>, std::allocator<char> >",
                     "std::string");
  const std::vector<Group> groups = groups_of(plain);
  const auto fits = [](const std::string& text) { return display_width(text) <= kOrdinaryWidth; };
  if (fits(plain)) return plain;
  // Rust's `<Grid as Display>::fmt` begins with the very thing that it names.
  const auto may_go = [](const Group& group) { return group.open > 0; };
  for (const std::size_t depth : {3, 2, 1, 0}) {
    std::string text = emptied(plain, groups, [&](const Group& group) {
      return may_go(group) && group.depth >= depth && plain[group.open] == '<';
    });
    if (fits(text)) return text;
  }
  return emptied(plain, groups, may_go);
}

std::string bare_name(std::string_view name) {
  std::string bare;
  std::size_t copied = 0;
  for (const Group& group : groups_of(name)) {
    if (group.depth > 0 || group.open == 0) continue;
    bare.append(name.substr(copied, group.open - copied));
    copied = group.close + 1;
  }
  if (copied == 0) return std::string(name);
  // After the last bracket comes either more of the name, or qualifiers such as `const`.
  if (name.substr(copied).starts_with("::")) bare.append(name.substr(copied));
  boost::replace_all(bare, " const::", "::");
  boost::erase_all(bare, std::string(kAnonymous) + "::");
  while (bare.ends_with(' ')) bare.pop_back();
  // Only a template has a return type. An operator's own name may hold a space.
  const std::size_t space = bare.rfind(' ', bare.find("operator"));
  const bool has_return_type = name.find(">(") != name.npos && space != bare.npos;
  return has_return_type ? bare.substr(space + 1) : bare;
}

}  // namespace callsift

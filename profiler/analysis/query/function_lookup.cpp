#include "profiler/analysis/query/function_lookup.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <boost/algorithm/string/case_conv.hpp>

#include <algorithm>
#include <cctype>
#include <functional>
#include <numeric>
#include <set>

#include "model/kernel_code.hpp"
#include "model/notes/make_note.hpp"
#include "model/text/short_names.hpp"

namespace callsift {
namespace {

constexpr std::size_t kMostNamesakes = 1000;

std::size_t edit_distance(std::string_view a, std::string_view b) {
  // The work is the product of the lengths, and nobody types so long a name.
  constexpr std::size_t kLongestTyped = 200;
  if (std::max(a.size(), b.size()) > kLongestTyped) return SIZE_MAX;
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

std::string_view last_scope(std::string_view name) {
  const std::size_t colons = name.rfind("::");
  return colons == name.npos ? name : name.substr(colons + 2);
}

}  // namespace

std::vector<FunctionCost> find_functions(const Profile& profile, const FunctionCosts& costs,
                                         std::string_view name) {
  const std::string scoped = fmt::format("::{}", name);
  const std::function<bool(const std::string&)> tests[] = {
      [&](const std::string& whole) {
        return whole == name || short_name(whole) == name || without_kernel_mark(whole) == name;
      },
      [&](const std::string& whole) { return bare_name(whole) == name; },
      [&](const std::string& whole) { return bare_name(whole).ends_with(scoped); }};
  for (const auto& matches : tests) {
    std::vector<FunctionCost> found;
    for (const FunctionCost& row : costs.functions) {
      if (matches(profile.functions[row.function].name)) found.push_back(row);
    }
    std::ranges::stable_sort(found, std::greater(),
                             [](const FunctionCost& row) { return row.total.amount; });
    // Each takes a pass over the whole profile.
    if (found.size() > kMostNamesakes) {
      throw std::runtime_error(fmt::format(
          "{} functions are named '{}', and at most {} can be shown. Give a whole name, or select "
          "less; `callsift report --sort total` lists them all.",
          found.size(), name, kMostNamesakes));
    }
    if (!found.empty()) return found;
  }
  const auto is_costless = [&](const auto& matches) {
    return std::ranges::any_of(profile.functions, matches, &Function::name);
  };
  if (std::ranges::any_of(tests, is_costless)) {
    throw std::runtime_error(fmt::format(
        "'{}' has no cost in this metric and selection. Try another --metric, or select more.",
        name));
  }
  const std::optional<Note> near = near_names(profile, name);
  throw std::runtime_error(
      fmt::format("no sampled function is named '{}'. {}", name,
                  near ? wording_of(*near) : "`callsift report` lists those that are."));
}

std::optional<Note> near_names(const Profile& profile, std::string_view name) {
  constexpr std::size_t kSuggestions = 5;
  const std::string wanted = boost::to_lower_copy(bare_name(name));
  const std::size_t farthest = std::max<std::size_t>(wanted.size() / 3, 2);
  std::set<std::pair<std::size_t, std::string>> near;
  for (const Function& function : profile.functions) {
    const std::string bare = bare_name(function.name);
    const std::string lower = boost::to_lower_copy(std::string(without_kernel_mark(bare)));
    std::size_t distance = std::min(edit_distance(wanted, lower),
                                    edit_distance(last_scope(wanted), last_scope(lower)));
    if (lower.find(wanted) != lower.npos) distance = std::min<std::size_t>(distance, 2);
    if (distance <= farthest && distance < wanted.size()) near.emplace(distance, bare);
  }
  std::vector<std::string_view> names;
  for (const auto& [distance, bare] : near) {
    if (names.size() < kSuggestions) names.push_back(bare);
  }
  return note_if(!names.empty(), "near_names", fmt::to_string(fmt::join(names, "' or '")));
}

}  // namespace callsift

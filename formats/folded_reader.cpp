#include "formats/folded_reader.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <unordered_map>

#include "formats/text_input.hpp"

namespace callsift {
namespace {

/// Some tools write fractions, which are kept to a thousandth.
std::optional<std::uint64_t> weight_of(std::string_view count, const TextLines& lines) {
  const char* const end = count.data() + count.size();
  std::uint64_t whole = 0;
  double real = 0;
  const auto [stop, error] = std::from_chars(count.data(), end, real);
  if (stop != end || error != std::errc() || !(real >= 0)) return std::nullopt;
  if (real >= static_cast<double>(kMostImportedCost)) lines.reject("the count is too large");
  if (std::from_chars(count.data(), end, whole).ptr == end) return whole * kImportedWeight;
  return static_cast<std::uint64_t>(std::round(real * kImportedWeight));
}

class FoldedStacks {
 public:
  explicit FoldedStacks(Profile& profile) : profile_(profile) {}

  StackId intern(std::string_view frames) {
    StackId stack = kNone;
    while (!frames.empty()) {
      const std::string_view frame = frames.substr(0, frames.find(';'));
      frames.remove_prefix(std::min(frames.size(), frame.size() + 1));
      const LocationId location = location_of(trimmed(frame));
      const auto [known, is_new] =
          stacks_.try_emplace(std::uint64_t{stack} << 32 | location, profile_.stacks.size());
      if (is_new) profile_.stacks.push_back({stack, location});
      stack = known->second;
    }
    return stack;
  }

 private:
  LocationId location_of(std::string_view name) {
    if (name.empty()) name = "[unknown]";
    const auto [known, is_new] = locations_.try_emplace(name, profile_.locations.size());
    if (is_new) {
      profile_.functions.push_back({std::string(name)});
      profile_.locations.push_back(
          {.kind = LocationKind::label, .label = std::string(name), .frames = {{known->second}}});
    }
    return known->second;
  }

  Profile& profile_;
  std::unordered_map<std::string_view, LocationId> locations_;  // each has the function of its ID
  std::unordered_map<std::uint64_t, StackId> stacks_;
};

}  // namespace

Profile read_folded(std::string_view text, std::string_view name) {
  Profile profile = imported_profile({.format = ImportFormat::folded, .event = "Count"});
  FoldedStacks stacks(profile);
  std::uint64_t sum = 0;
  TextLines lines(text, name);
  while (const std::optional<std::string_view> line = lines.next()) {
    const std::size_t gap = line->find_last_of(" \t");
    const auto weight = gap == line->npos ? std::nullopt : weight_of(line->substr(gap + 1), lines);
    // Under a comment's mark, only a line of several frames and a count is taken for a stack.
    if (line->starts_with('#') && (!weight || line->find(';') == line->npos)) continue;
    if (!weight) lines.reject("expected frames joined by ';', a space and a count");
    sum += *weight;
    if (sum / kImportedWeight >= kMostImportedCost) lines.reject("the counts add up to too much");
    profile.samples.push_back({.weight = *weight,
                               .thread = 0,
                               .stack = stacks.intern(line->substr(0, gap)),
                               .count = 0,
                               .end = StackEnd::not_walked});
  }
  return profile;
}

}  // namespace callsift

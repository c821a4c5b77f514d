#include "formats/folded/reader.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <unordered_map>

#include "formats/text_input.hpp"
#include "model/notes/make_note.hpp"
#include "model/trees/stack_tree.hpp"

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

struct SpelledFrame {
  std::string_view function;
  std::string_view file;
  std::uint32_t line = 0;
};

/// Where the bracket opens that closes at the end. A path may hold brackets of its own.
std::size_t last_group(std::string_view text) {
  if (!text.ends_with(')')) return text.npos;
  std::size_t depth = 0;
  for (std::size_t at = text.size(); at-- > 0;) {
    if (text[at] == ')') ++depth;
    if (text[at] == '(' && --depth == 0) return at;
  }
  return text.npos;
}

/// py-spy spells a frame `f (a.py:12)`, or `f (a.py)` if it has no line. Any other is only a name.
SpelledFrame split_frame(std::string_view frame) {
  const std::size_t open = last_group(frame);
  if (open == frame.npos || open < 2 || frame[open - 1] != ' ') return {frame};
  const std::string_view function = trimmed(frame.substr(0, open));
  const std::string_view place = frame.substr(open + 1, frame.size() - open - 2);
  if (const std::size_t colon = place.rfind(':'); colon != place.npos && colon > 0) {
    std::uint32_t line = 0;
    const auto [stop, error] = std::from_chars(place.begin() + colon + 1, place.end(), line);
    if (error == std::errc() && stop == place.end())
      return {function, place.substr(0, colon), line};
  }
  const bool is_python = place.ends_with(".py") || place.ends_with(".pyx") ||
                         place.starts_with("<frozen ") || place == "<string>";
  return is_python ? SpelledFrame{function, place} : SpelledFrame{frame};
}

bool ends_in_number(std::string_view frames) {
  const std::size_t other = frames.find_last_not_of("0123456789");
  return other != frames.npos && other + 1 < frames.size() && frames[other] == ' ';
}

class FoldedStacks {
 public:
  explicit FoldedStacks(Profile& profile) : profile_(profile) {}

  StackId intern(std::string_view frames) {
    StackId stack = kNone;
    do {
      const std::string_view frame = frames.substr(0, frames.find(';'));
      frames.remove_prefix(std::min(frames.size(), frame.size() + 1));
      stack = stacks_.extend(stack, location_of(trimmed(frame)));
    } while (!frames.empty());
    return stack;
  }

 private:
  LocationId location_of(std::string_view name) {
    if (name.empty()) name = "[unknown]";
    const auto [known, is_new] = locations_.try_emplace(name, profile_.locations.size());
    if (is_new) {
      profile_.locations.push_back({.kind = LocationKind::label,
                                    .label = std::string(name),
                                    .frames = {source_frame(split_frame(name))}});
    }
    return known->second;
  }

  SourceFrame source_frame(const SpelledFrame& frame) {
    FileId file = kNone;
    if (!frame.file.empty()) {
      const auto [known, is_new] = files_.try_emplace(frame.file, profile_.files.size());
      if (is_new) profile_.files.emplace_back(frame.file);
      file = known->second;
    }
    const auto [known, is_new] =
        functions_[file].try_emplace(frame.function, profile_.functions.size());
    if (is_new) profile_.functions.push_back({std::string(frame.function), kNone, file});
    return {known->second, file, frame.line};
  }

  Profile& profile_;
  std::unordered_map<std::string_view, LocationId> locations_;
  std::unordered_map<std::string_view, FileId> files_;
  std::unordered_map<FileId, std::unordered_map<std::string_view, FunctionId>> functions_;
  StackTable stacks_{profile_.stacks};
};

}  // namespace

Profile read_folded(std::string_view text, std::string_view name) {
  Profile profile = imported_profile(
      {.format = ImportFormat::folded, .metric = imported_metric("Count", "count")});
  FoldedStacks stacks(profile);
  std::uint64_t sum = 0;
  bool has_frames = false;
  bool has_two_counts = true;
  TextLines lines(text, name);
  while (const std::optional<std::string_view> line = lines.next()) {
    // A sample that was taken outside all code is a count alone.
    const std::size_t count_at = line->find_last_of(" \t") + 1;
    const std::string_view frames = trimmed(line->substr(0, count_at));
    const auto weight = weight_of(line->substr(count_at), lines);
    // Under a comment's mark, only a line of several frames and a count is taken for a stack.
    if (line->starts_with('#') && (!weight || line->find(';') == line->npos)) continue;
    if (!weight) lines.reject("expected frames joined by ';', a space and a count");
    sum += *weight;
    if (sum / kImportedWeight >= kMostImportedCost) lines.reject("the counts add up to too much");
    profile.samples.push_back({.weight = *weight,
                               .thread = 0,
                               .stack = stacks.intern(frames),
                               .count = 0,
                               .state = State::counted,
                               .end = StackEnd::not_walked});
    has_frames = has_frames || !frames.empty();
    has_two_counts = has_two_counts && ends_in_number(frames);
  }
  if (!has_frames && !profile.samples.empty()) lines.reject("no line has frames before its count");
  if (has_two_counts && profile.samples.size() > 1) {
    profile.notes.push_back(make_note("two_counts"));
  }
  return profile;
}

}  // namespace callsift

#include "profiler/recorder/sources/outside/stacks/script_readings.hpp"

#include <algorithm>

#include "model/excess.hpp"

namespace callsift {
namespace {

using cpython::Native;
using Entry = ScriptStack::Entry;
using Entries = std::span<const Entry>;

constexpr std::uint64_t kWantedForNs = 500'000'000;
constexpr std::uint64_t kFurthestNs = 2'000'000'000;
constexpr std::size_t kMostReadings = 512;
// Gaps between readings are uneven in a thread that works in bursts, and this many even them out.
constexpr std::size_t kNeighbours = 16;

std::vector<LocationId> key_of(const ScriptStack& script) {
  std::vector<LocationId> key;
  for (const Entry& entry : script.entries) key.push_back(entry.location);
  return key;
}

void append(std::vector<LocationId>& to, std::span<const LocationId> more) {
  to.insert(to.end(), more.begin(), more.end());
}

void append(std::vector<LocationId>& to, Entries more) {
  for (const Entry& entry : more) {
    if (entry.is_function()) to.push_back(entry.location);
  }
}

std::size_t after_first_evaluation(const NativeStack& native) {
  return std::ranges::find(native.kinds, Native::evaluation) - native.kinds.begin() + 1;
}

/// How many of the entries end in a function that the clues point to, or 0.
std::size_t fitting_depth(const ScriptStack& script, const ScriptClues& clues,
                          std::size_t most_evaluations) {
  const Entries entries = script.entries;
  std::size_t depth = 0, evaluations = 0;
  for (std::size_t index = 0; index < entries.size(); ++index) {
    if (entries[index].kind == cpython::Frame::Kind::evaluation) ++evaluations;
    if (evaluations > most_evaluations) break;
    const bool is_last = index + 1 == entries.size();
    const bool is_placed = clues.callback != 0 ? (is_last ? script.has_unread_callees
                                                          : !entries[index + 1].is_function())
                                               : is_last;
    if (is_placed && clues.points_to(entries[index].instruction)) depth = index + 1;
  }
  return depth;
}

}  // namespace

void ScriptReadings::expect(const ScriptClues& clues, std::uint64_t time_ns) {
  constexpr std::uint64_t kWidestWindow = 16 << 10;
  expected_ns_ = time_ns;
  if (!clues.has_called_out || clues.callback != 0) return;
  window_ = {std::min(window_.begin, clues.near.address), std::max(window_.end, clues.near.end())};
  if (window_.end - window_.begin > kWidestWindow) window_ = {clues.near.address, clues.near.end()};
}

bool ScriptReadings::is_wanted(std::uint64_t now_ns) const {
  return now_ns < expected_ns_ + kWantedForNs;
}

void ScriptReadings::read(RemotePython& python, Task task) {
  StackWords native{window_.begin, std::vector<std::uint64_t>((window_.end - window_.begin) / 8)};
  std::optional<ScriptStack> script = python.read_running(task, native.address, native.words);
  if (!script) return;
  if (!script->is_steady) native = {};
  if (readings_.size() == kMostReadings) readings_.pop_front();
  readings_.push_back(
      {monotonic_ns(), std::make_shared<ScriptStack>(std::move(*script)), std::move(native)});
}

bool ScriptReadings::has_passed(std::uint64_t time_ns, std::uint64_t now_ns) const {
  constexpr std::size_t kLater = kMostReadings / 2;
  return now_ns > time_ns + kFurthestNs ||
         (readings_.size() >= kLater && readings_[readings_.size() - kLater].time_ns > time_ns);
}

// By their order, from the nearest outwards.
std::vector<ScriptReadings::Reading*> ScriptReadings::nearest(std::uint64_t time_ns,
                                                              std::size_t most) {
  std::vector<Reading*> found;
  auto after = std::ranges::lower_bound(readings_, time_ns, {}, &Reading::time_ns);
  auto before = after;
  for (std::size_t step = 0; step < most / 2; ++step) {
    if (after != readings_.end() && after->time_ns < time_ns + kFurthestNs)
      found.push_back(&*after++);
    if (before != readings_.begin() && std::prev(before)->time_ns + kFurthestNs > time_ns)
      found.push_back(&*--before);
  }
  return found;
}

// Gives one that was in the very same calls, if there is one.
std::vector<ScriptReadings::Fit> ScriptReadings::find_fits(const NativeStack& native,
                                                           const ScriptClues& clues,
                                                           std::uint64_t time_ns) {
  const auto outer = native.kinds.first(native.kinds.size() - clues.callees);
  const std::size_t evaluations =
      native.is_cut ? SIZE_MAX : std::ranges::count(outer, Native::evaluation);
  std::vector<Fit> fits;
  std::size_t best = 0, best_likeness = 0, alike = 0;
  for (const Reading* reading : nearest(time_ns, kMostReadings)) {
    const std::size_t depth = fitting_depth(*reading->script, clues, evaluations);
    if (depth == 0) continue;
    if (clues.callback != 0) return {{reading->script, depth}};
    const std::size_t likeness = clues.likeness(reading->native);
    if (likeness > best_likeness) std::tie(best, best_likeness) = std::pair(fits.size(), likeness);
    fits.push_back({reading->script, depth});
    if (likeness != 0 && ++alike == kNeighbours) break;
  }
  if (best_likeness != 0) return {fits[best]};
  return fits;
}

void ScriptReadings::exchange(const Script& due, const Script& shown) {
  constexpr std::size_t kMostOwed = 4096;
  if (due->entries == shown->entries) return;
  if (shown_too_often_.size() == kMostOwed) shown_too_often_.clear();
  if (passed_over_.size() == kMostOwed) passed_over_.pop_front();
  ++shown_too_often_[key_of(*shown)];
  passed_over_.push_back(due);
}

ScriptReadings::Script ScriptReadings::settle(const Script& due) {
  Script shown = due;
  for (; !passed_over_.empty(); passed_over_.pop_back()) {
    const auto owed = shown_too_often_.find(key_of(*shown));
    if (owed == shown_too_often_.end()) break;
    if (--owed->second == 0) shown_too_often_.erase(owed);
    shown = passed_over_.back();
  }
  return shown;
}

ScriptReadings::Result ScriptReadings::weave(const NativeStack& native, const ScriptClues& clues,
                                             std::uint64_t time_ns, LocationId unread) {
  const std::size_t first = after_first_evaluation(native);
  const std::size_t outer = native.kinds.size() - clues.callees;
  Result result;
  std::vector<LocationId>& out = result.locations;
  const auto without_inner_frames = [&](Entries sure) {
    append(out, native.locations.first(first));
    append(out, sure);
    out.push_back(unread);
    append(out, native.locations.subspan(first));
    result.has_unread = true;
    return result;
  };
  std::vector<Reading*> neighbours = nearest(time_ns, kNeighbours);
  if (neighbours.empty()) return without_inner_frames({});
  std::ranges::shuffle(neighbours, random_);
  Reading& due = **std::ranges::min_element(neighbours, {}, &Reading::uses);
  result.sharers = due.uses++;

  Fit fit;
  if (clues.has_called_out) {
    const std::size_t dues_depth =
        clues.callback != 0 ? fitting_depth(*due.script, clues, SIZE_MAX) : 0;
    std::vector<Fit> fits = dues_depth != 0 ? std::vector<Fit>{{due.script, dues_depth}}
                                            : find_fits(native, clues, time_ns);
    const bool has_none = fits.empty();
    for (const Reading* reading : has_none ? neighbours : std::vector<Reading*>()) {
      fits.push_back({reading->script});
    }
    Entries shared = fits.front().script->entries;
    bool all_agree = !has_none;
    for (const Fit& other : fits) {
      all_agree = all_agree && other.script->entries == fits.front().script->entries;
      shared =
          shared.first(std::ranges::mismatch(shared, other.script->entries).in1 - shared.begin());
    }
    if (has_none && shared.size() == fits.front().script->entries.size())
      shared = shared.first(shared.size() - 1);
    if (!all_agree) return without_inner_frames(fits.front().script->is_cut ? Entries() : shared);
    fit = fits.front();
    exchange(due.script, fit.script);
  } else {
    fit.script = settle(due.script);
    // The interpreter's functions are kept only under the instruction that called them.
    if (!fit.script->has_unread_callees) fit.depth = fitting_depth(*fit.script, clues, SIZE_MAX);
  }

  const Entries entries = fit.script->entries;
  result.is_cut = fit.script->is_cut;
  if (fit.depth != 0) {
    out = woven({native.locations.first(outer), native.kinds.first(outer), native.is_cut},
                entries.first(fit.depth), result.is_cut);
    append(out, native.locations.subspan(outer, clues.callees - excess(clues.callback, 1)));
  } else if (!result.is_cut) {
    append(out, native.locations.first(first));
  }
  append(out, entries.subspan(fit.depth));
  result.has_unread = fit.script->has_unread_callees && (fit.depth == 0 || clues.callback != 0);
  if (result.has_unread) out.push_back(unread);
  return result;
}

}  // namespace callsift

#include "profiler/recorder/sources/outside/stacks/script_weaver.hpp"

#include <algorithm>

namespace callsift {
namespace {

using cpython::Home;
using cpython::Native;
using Kind = cpython::Frame::Kind;
using Entry = ScriptStack::Entry;
using Entries = std::span<const Entry>;

constexpr std::ptrdiff_t kUnknown = -1;

/// A function that one of a sample's evaluations was running.
struct Running {
  std::uint64_t code = 0;
  std::uint64_t pointer = 0;               // to its instruction, or as a rule behind it
  LocationId line = kNone;                 // of the instruction before the pointer
  LocationId next_line = kNone;            // which is the true one just after a jump
  std::span<const EvaluationClues> clues;  // of that evaluation, and outwards
  std::span<const std::optional<CodePlaces::Place>> places;  // to which each of those points
  std::ptrdiff_t evaluations = kUnknown;                     // up to and with that one
};

enum class Nearness : std::uint8_t { none, next_line, same_line, same_instruction };

Nearness nearness(const Entry& entry, const Running& running) {
  const std::uint64_t distance = running.pointer - entry.instruction;
  if (distance == 0) return Nearness::same_instruction;
  if (entry.location == running.line)
    return distance <= kLongestInstruction ? Nearness::same_instruction : Nearness::same_line;
  return entry.location == running.next_line ? Nearness::next_line : Nearness::none;
}

/// A reading whose outer entries end in that function.
struct Fit {
  ScriptReading* reading = nullptr;
  Entries entries;
  // The higher the better, in this order.
  struct Worth {
    int strange_generators = 0;  // negative
    std::size_t likeness = 0;
    Nearness nearness = Nearness::none;
    bool is_innermost = false;

    auto operator<=>(const Worth&) const = default;
  } worth;
};

// None if the clues rule those entries out. A generator that the sample does not point to may be
// another of the same function.
std::optional<int> strange_generators(Entries entries, const Running& running) {
  constexpr std::uint64_t kGeneratorsHead = 128;  // its frame comes last
  int strange = 0;
  std::size_t level = 0;
  bool is_current = true;
  for (std::size_t index = entries.size(); index-- > 0 && level < running.clues.size();) {
    const Entry& entry = entries[index];
    if (entry.kind == Kind::evaluation) {
      if (is_current) return std::nullopt;
      ++level;
      is_current = true;
    }
    if (!entry.is_function()) continue;
    const EvaluationClues& clues = running.clues[level];
    const std::uint64_t home = entry.home.address;
    if (is_current && running.places[level] &&
        ((level > 0 && !clues.points_to(entry.instruction)) ||
         (entry.home.kind == Home::Kind::stack && !clues.has_word(home, home)))) {
      // One that only passes an exception on is run by no evaluation.
      if (entry.home.kind == Home::Kind::generator) continue;
      return std::nullopt;
    }
    is_current = false;
    if (entry.home.kind == Home::Kind::generator && index > 0 &&
        !entries[index - 1].is_function() && !clues.has_word(home - kGeneratorsHead, home)) {
      --strange;
    }
  }
  return strange;
}

/// Those of the highest worth, from the nearest. `call` is null unless it is in a library.
std::vector<Fit> best_fits(std::span<ScriptReading* const> readings, const Running& running,
                           const ScriptClues* call) {
  constexpr std::size_t kEnough = 12;
  std::vector<Fit> best;
  std::size_t flawless = 0;
  for (ScriptReading* reading : readings) {
    const Entries all = reading->script.entries;
    const bool can_count = running.evaluations != kUnknown && !reading->script.is_cut;
    std::ptrdiff_t evaluations = 0;
    for (std::size_t index = 0; index < all.size(); ++index) {
      evaluations += all[index].kind == Kind::evaluation ? 1 : 0;
      if (all[index].code != running.code || (can_count && evaluations != running.evaluations))
        continue;
      const std::optional<int> strange = strange_generators(all.first(index + 1), running);
      if (!strange) continue;
      Fit::Worth worth{*strange, 0, nearness(all[index], running), index + 1 == all.size()};
      if (call != nullptr && worth.nearness != Nearness::none && worth.is_innermost)
        worth.likeness = call->likeness(reading->native);
      if (worth >= Fit::Worth{0, call != nullptr ? 1U : 0U, Nearness::same_instruction, true})
        ++flawless;
      if (!best.empty() && worth > best.front().worth) best.clear();
      if (best.empty() || worth == best.front().worth)
        best.push_back({reading, all.first(index + 1), worth});
    }
    if (flawless >= kEnough) break;
  }
  return best;
}

/// The outer entries that all have. The last has no line if they differ in that.
std::vector<Entry> shared_by(std::span<const Entries> stacks, RemotePython& python) {
  if (stacks.empty()) return {};
  std::vector<Entry> shared;
  for (const Entry& entry : stacks.front()) {
    const auto all_have = [&, index = shared.size()](auto Entry::*part) {
      return std::ranges::all_of(stacks, [&](Entries other) {
        return index < other.size() && other[index].*part == entry.*part;
      });
    };
    if (!all_have(&Entry::code)) break;
    shared.push_back(entry);
    if (all_have(&Entry::location)) continue;
    shared.back().location = python.location(entry.code, cpython::kNowhere);
    break;
  }
  return shared;
}

Entries but_last(Entries entries) { return entries.first(entries.size() - 1); }

// The readings that saw the code in passing; or else all of them, but for their last functions.
std::vector<Entries> possible_callers(std::span<ScriptReading* const> readings,
                                      std::uint64_t code) {
  std::vector<Entries> witnesses, neighbours;
  for (const ScriptReading* reading : readings) {
    const ScriptStack& script = reading->script;
    if (std::ranges::count(script.brief_callees, code) != 0)
      witnesses.push_back(script.is_cut ? Entries() : script.entries);
    neighbours.push_back(script.is_cut ? Entries() : but_last(script.entries));
  }
  return witnesses.empty() ? neighbours : witnesses;
}

void append(std::vector<LocationId>& to, std::span<const LocationId> more) {
  to.insert(to.end(), more.begin(), more.end());
}

// `known` are the outer entries, and `native` ends in the evaluation that runs `line`.
WovenSample with_gap(const NativeStack& native, Entries known, LocationId unread, LocationId line) {
  std::vector<LocationId> out;
  std::size_t next = 0;
  const auto add_next_evaluation = [&] {
    const auto rest = native.kinds.subspan(next);
    const std::size_t count = std::ranges::find(rest, Native::evaluation) - rest.begin() + 1;
    if (count > rest.size()) return false;
    append(out, native.locations.subspan(next, count));
    next += count;
    return true;
  };
  for (const Entry& entry : known) {
    if (entry.is_function()) {
      out.push_back(entry.location);
    } else if (!native.is_cut && !add_next_evaluation()) {
      break;
    }
  }
  if (next == 0 && !native.is_cut) add_next_evaluation();
  out.push_back(unread);
  append(out, native.locations.subspan(next));
  if (line != kNone) out.push_back(line);
  return {.locations = std::move(out), .has_unread = true};
}

WovenSample with_callers(const NativeStack& native, std::span<const Fit> fits, LocationId line,
                         bool is_in_library, LocationId unread, RemotePython& python) {
  std::vector<Entries> callers;
  for (const Fit& fit : fits) callers.push_back(but_last(fit.entries));
  const bool agree = std::ranges::all_of(callers, [&](Entries one) {
    return std::ranges::equal(one, callers.front(), {}, &Entry::location, &Entry::location);
  });
  const Fit& fit =
      *std::ranges::min_element(fits, {}, [](const Fit& one) { return one.reading->uses; });
  if (fit.worth.nearness != Nearness::none) line = fit.entries.back().location;
  // A library may do quite different work for different callers, so those are never guessed.
  if (!agree && is_in_library && fit.worth.likeness == 0)
    return with_gap(native, shared_by(callers, python), unread, line);

  std::vector entries(fit.entries.begin(), fit.entries.end());
  entries.back().location = line;
  const bool is_cut = fit.reading->script.is_cut;
  return {woven(native, entries, is_cut), is_cut, false, agree ? 0 : fit.reading->uses++};
}

}  // namespace

std::optional<CodePlaces::Place> ScriptWeaver::next_instruction(const EvaluationClues& clues,
                                                                std::uint64_t time_ns) {
  const auto is_held = [&](std::uint64_t object) {
    return std::ranges::count(clues.own, object) > 0;
  };
  const auto place_of = [&](std::uint64_t word) {
    return word % 2 == 0 ? python_.places().find(word, time_ns, is_held) : std::nullopt;
  };
  // Some versions keep a pointer to the first instruction too.
  std::optional<CodePlaces::Place> first;
  for (const LiveWord& word : clues.live) {
    const std::optional place = place_of(word.value);
    if (!place) continue;
    if (place->offset == 0) {
      if (!first) first = place;
      continue;
    }
    if (word.in_register) ++votes_[*word.in_register];
    return place;
  }
  if (first) return first;
  // It is not read again once the next opcode has been fetched, nor while a function returns.
  const auto usual = std::ranges::max_element(votes_);
  return *usual != 0 ? place_of(clues.registers[usual - votes_.begin()]) : std::nullopt;
}

WovenSample ScriptWeaver::weave(const NativeStack& native, const ScriptClues& clues,
                                std::uint64_t time_ns, std::span<ScriptReading* const> readings,
                                LocationId unread) {
  std::vector<std::optional<CodePlaces::Place>> places;
  places.reserve(clues.evaluations.size());
  for (const EvaluationClues& one : clues.evaluations)
    places.push_back(next_instruction(one, time_ns));
  const auto up_to = [&](std::size_t level) {
    const std::size_t size = native.kinds.size() - clues.evaluations[level].callees;
    return NativeStack{native.locations.first(size), native.kinds.first(size), native.is_cut};
  };
  const auto sure_callers = [&](std::uint64_t code) {
    return shared_by(possible_callers(readings, code), python_);
  };
  bool has_unread_callee = false;
  for (std::size_t level = 0; level < places.size(); ++level) {
    const std::optional<CodePlaces::Place>& place = places[level];
    has_unread_callee = has_unread_callee || !place;
    if (!place) continue;
    const NativeStack outer = up_to(level);
    const Running running{
        place->code,
        place->address,
        python_.location(place->code, std::max(place->offset, 2U) - 2),
        python_.location(place->code, place->offset),
        std::span(clues.evaluations).subspan(level),
        std::span(places).subspan(level),
        outer.is_cut ? kUnknown : std::ranges::count(outer.kinds, Native::evaluation)};
    const bool is_in_library = level == 0 && clues.has_called_out;
    const std::vector<Fit> fits = best_fits(readings, running, is_in_library ? &clues : nullptr);
    // An evaluation that is beginning or ending has its caller's registers.
    if (fits.empty() && level + 1 < places.size() && place == places[level + 1]) continue;

    WovenSample result =
        fits.empty() ? with_gap(outer, sure_callers(place->code), unread, running.line)
                     : with_callers(outer, fits, running.line, is_in_library, unread, python_);
    if (has_unread_callee) result.locations.push_back(unread);
    result.has_unread = result.has_unread || has_unread_callee;
    append(result.locations, native.locations.subspan(outer.locations.size()));
    return result;
  }
  WovenSample result = with_gap(up_to(0), sure_callers(0), unread, kNone);
  append(result.locations, native.locations.last(clues.evaluations[0].callees));
  return result;
}

}  // namespace callsift

#include "profiler/recorder/sink/journal.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>

namespace callsift {
namespace {

std::string kinds_and_details(const Note& note) {
  std::string key = fmt::format("{}\n{}\n", note.kind, fmt::join(note.details, "\n"));
  for (const Note& part : note.more) key += kinds_and_details(part);
  return key;
}

}  // namespace

std::uint64_t monotonic_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

std::uint64_t read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * std::uint64_t{1'000'000'000} + time.tv_nsec;
}

LocationId Journal::location(LocationKind kind, ModuleId module, std::uint64_t address) {
  const LocationKey key{std::uint64_t{module} << 8 | static_cast<std::uint64_t>(kind), address};
  const auto [entry, is_new] = locations_.try_emplace(key);
  if (is_new) {
    entry->second = writer_.add(Location{.kind = kind, .module = module, .address = address});
    modules_.resize(entry->second + 1, kNone);
    modules_.back() = module;
  }
  return entry->second;
}

StackId Journal::stack(StackId caller, LocationId location) {
  return stacks_.find_or({caller, location}, [&](const Stack& node) {
    const StackId id = writer_.add(node);
    nodes_.resize(id + 1);
    nodes_[id] = node;
    return id;
  });
}

StackId Journal::label(std::string_view label) {
  const auto [entry, is_new] = labels_.try_emplace(label);
  if (is_new) {
    entry->second = stack(
        kNone, writer_.add(Location{.kind = LocationKind::label, .label = std::string(label)}));
  }
  return entry->second;
}

void Journal::add(Sample sample) {
  if (sample.region == kPausedRegion) return;
  sample.time_ns = since_start(sample.time_ns);
  writer_.add(sample);
}

void Journal::note(const Note& note) {
  constexpr std::size_t kMostNotes = 100;
  if (!notes_.insert(wording_of(note)).second) return;
  if (notes_.size() <= kMostNotes) return writer_.add_note(note);
  writer_.revise_note(0, make_note("notes_left_out", notes_.size() - kMostNotes));
}

Journal::Group& Journal::group_of(const Note& note) {
  const auto number = static_cast<std::uint32_t>(groups_.size() + 1);
  return groups_.try_emplace(kinds_and_details(note), Group{number, note}).first->second;
}

void Journal::note(const Process& process, const Note& note) {
  const bool is_new = group_of(note).pids.emplace(process.pid, process.pid_reuse).second;
  if (is_new) this->note(process.name, 1, note);
}

void Journal::note(std::string_view name, std::uint64_t count, const Note& note) {
  constexpr std::size_t kMostNamed = 3;
  Group& group = group_of(note);
  group.processes += count;
  const auto known =
      std::ranges::find(group.named, name, &decltype(group.named)::value_type::first);
  if (known != group.named.end()) {
    known->second += count;
  } else if (group.named.size() < kMostNamed && !name.empty()) {
    group.named.emplace_back(name, count);
  }
  std::vector<std::string> names;
  std::uint64_t others = group.processes;
  for (const auto& [program, runs] : group.named) {
    names.push_back(fmt::format("'{}'{}", program, runs > 1 ? fmt::format(" ({})", runs) : ""));
    others -= runs;
  }
  Note whole = group.first;
  if (group.processes != 1) {
    whole.more.push_back(make_note("many_processes", fmt::to_string(fmt::join(names, ", ")),
                                   group.processes, note_if(others != 0, "and_more", others)));
  }
  writer_.revise_note(group.number, std::move(whole));
}

}  // namespace callsift

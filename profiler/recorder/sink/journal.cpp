#include "profiler/recorder/sink/journal.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>

#include "model/notes/make_note.hpp"

namespace callsift {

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
  }
  return entry->second;
}

StackId Journal::stack(StackId caller, LocationId location) {
  const auto [entry, is_new] = stacks_.try_emplace(std::uint64_t{caller} << 32 | location);
  if (is_new) entry->second = writer_.add(Stack{caller, location});
  return entry->second;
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

void Journal::note(const std::string& sentence) {
  constexpr std::size_t kMostNotes = 100;
  if (!notes_.insert(sentence).second) return;
  if (notes_.size() <= kMostNotes) return writer_.add_note(note_from_sentence(sentence));
  writer_.revise_note(0, note_from_sentence(fmt::format("{} more notes were left out.",
                                                        notes_.size() - kMostNotes)));
}

void Journal::note(const Process& process, const std::string& sentence) {
  Topic& topic = topic_of(process.name, sentence);
  if (topic.pids.emplace(process.pid, process.pid_reuse).second) count_in(topic, process.name, 1);
}

void Journal::note(std::string_view name, std::uint64_t count, const std::string& sentence,
                   bool is_theirs) {
  count_in(topic_of(name, sentence), is_theirs ? name : "", count);
}

Journal::Topic& Journal::topic_of(std::string_view name, const std::string& sentence) {
  std::string wording = sentence;
  if (const std::size_t at = wording.find(fmt::format("'{}'", name)); at != wording.npos) {
    wording.erase(at + 1, name.size());
  }
  const auto number = static_cast<std::uint32_t>(topics_.size() + 1);
  return topics_.try_emplace(likeness_of(note_from_sentence(wording)), Topic{number, sentence})
      .first->second;
}

void Journal::count_in(Topic& topic, std::string_view name, std::uint64_t count) {
  constexpr std::size_t kMostNamed = 3;
  topic.processes += count;
  const auto known =
      std::ranges::find(topic.named, name, &decltype(topic.named)::value_type::first);
  if (known != topic.named.end()) {
    known->second += count;
  } else if (topic.named.size() < kMostNamed && !name.empty()) {
    topic.named.emplace_back(name, count);
  }
  if (topic.processes == 1)
    return writer_.revise_note(topic.number, note_from_sentence(topic.sentence));
  std::vector<std::string> names;
  std::uint64_t others = topic.processes;
  for (const auto& [program, runs] : topic.named) {
    names.push_back(fmt::format("'{}'{}", program, runs > 1 ? fmt::format(" ({})", runs) : ""));
    others -= runs;
  }
  writer_.revise_note(topic.number, note_from_sentence(fmt::format(
                                        "{} This holds for {} processes: {}{}.", topic.sentence,
                                        topic.processes, fmt::join(names, ", "),
                                        others != 0 ? fmt::format(" and {} more", others) : "")));
}

}  // namespace callsift

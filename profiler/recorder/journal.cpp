#include "profiler/recorder/journal.hpp"

#include <chrono>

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
  constexpr std::size_t kMaxNotes = 100;
  if (notes_.size() < kMaxNotes && notes_.insert(sentence).second) writer_.add_note(sentence);
}

}  // namespace callsift

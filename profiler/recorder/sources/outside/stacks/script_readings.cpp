#include "profiler/recorder/sources/outside/stacks/script_readings.hpp"

#include <algorithm>

namespace callsift {
namespace {

constexpr std::uint64_t kWantedForNs = 500'000'000;
constexpr std::uint64_t kFurthestNs = 2'000'000'000;
constexpr std::size_t kMostReadings = 512;

}  // namespace

void ScriptReadings::expect(const ScriptClues& clues, std::uint64_t time_ns) {
  constexpr std::uint64_t kWidestWindow = 16 << 10;
  expected_ns_ = time_ns;
  if (!clues.has_called_out) return;
  window_ = {std::min(window_.begin, clues.near.address), std::max(window_.end, clues.near.end())};
  if (window_.end - window_.begin > kWidestWindow) window_ = {clues.near.address, clues.near.end()};
}

bool ScriptReadings::is_wanted(std::uint64_t now_ns) const {
  return now_ns < expected_ns_ + kWantedForNs;
}

// The slower check comes last, or a brief burst of work would be over before it was read.
void ScriptReadings::read(RemotePython& python, Task task) {
  if (!WorkCheck::is_awake(task)) return;
  StackWords native{window_.begin, std::vector<std::uint64_t>((window_.end - window_.begin) / 8)};
  std::optional<ScriptStack> script = python.read_running(task, native.address, native.words);
  if (!script || !work_.has_run_again(task)) return;
  if (!script->is_steady) native = {};
  if (readings_.size() == kMostReadings) readings_.pop_front();
  readings_.push_back({monotonic_ns(), std::move(*script), std::move(native)});
}

bool ScriptReadings::has_passed(std::uint64_t time_ns, std::uint64_t now_ns) const {
  constexpr std::size_t kLater = kMostReadings / 2;
  return now_ns > time_ns + kFurthestNs ||
         (readings_.size() >= kLater && readings_[readings_.size() - kLater].time_ns > time_ns);
}

void ScriptReadings::forget_before(std::uint64_t time_ns) {
  while (!readings_.empty() && readings_.front().time_ns + kFurthestNs < time_ns)
    readings_.pop_front();
}

// By their order and not their time, which would favour those at the edges of a burst.
std::vector<ScriptReading*> ScriptReadings::around(std::uint64_t time_ns) {
  std::vector<ScriptReading*> found;
  auto after = std::ranges::lower_bound(readings_, time_ns, {}, &ScriptReading::time_ns);
  auto before = after;
  for (std::size_t known = SIZE_MAX; std::exchange(known, found.size()) != found.size();) {
    if (after != readings_.end() && after->time_ns < time_ns + kFurthestNs)
      found.push_back(&*after++);
    if (before != readings_.begin() && std::prev(before)->time_ns + kFurthestNs > time_ns)
      found.push_back(&*--before);
  }
  return found;
}

}  // namespace callsift

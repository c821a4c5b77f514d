#include "profiler/analysis/query/selection.hpp"

#include <algorithm>
#include <optional>

#include "model/costs.hpp"
#include "model/excess.hpp"
#include "model/notes/make_note.hpp"
#include "profiler/analysis/query/timelines.hpp"

namespace callsift {
namespace {

/// Removes the entries that are not kept, and returns each old index's new one.
template <typename Entry>
std::vector<std::uint32_t> keep_only(std::vector<Entry>& table, const std::vector<bool>& kept) {
  std::vector<std::uint32_t> new_ids(table.size(), kNone);
  std::vector<Entry> rest;
  for (std::size_t id = 0; id < table.size(); ++id) {
    if (!kept[id]) continue;
    new_ids[id] = static_cast<std::uint32_t>(rest.size());
    rest.push_back(std::move(table[id]));
  }
  table = std::move(rest);
  return new_ids;
}

template <typename Entry>
void keep_threads_in(std::vector<Entry>& table, const std::vector<ThreadId>& new_ids) {
  for (Entry& entry : table) entry.thread = new_ids[entry.thread];
  std::erase_if(table, [](const Entry& entry) { return entry.thread == kNone; });
}

/// Leaves a weight of 0 if no part of the sample lies in the range.
void clip(Sample& sample, TimeRange range) {
  if (!is_duration(sample.state)) {
    if (sample.time_ns <= range.from_ns || sample.time_ns > range.to_ns) sample.weight = 0;
    return;
  }
  const std::uint64_t end = std::min(sample.time_ns, range.to_ns);
  if (end < range.from_ns) {
    sample.weight = 0;
    return;
  }
  sample.weight -= std::min(sample.weight, sample.time_ns - end);
  // A scaled sample may reach back past the start of the recording; a range from 0 keeps that part.
  if (range.from_ns > 0) sample.weight = std::min(sample.weight, end - range.from_ns);
  sample.time_ns = end;
}

void recount_threads(Profile& profile, TimeRange range) {
  for (Thread& thread : profile.threads) {
    thread = {thread.process, thread.tid, std::move(thread.name),
              std::clamp(thread.start_ns, range.from_ns, range.to_ns),
              std::clamp(thread.end_ns, range.from_ns, range.to_ns)};
  }
  for (const Sample& sample : profile.samples) {
    Thread& thread = profile.threads[sample.thread];
    if (sample.state == State::running) thread.running_ns += sample.weight;
    if (sample.state == State::runnable) thread.runnable_ns += sample.weight;
    if (sample.state == State::voluntary_switches) thread.voluntary_switches += sample.weight;
    if (sample.state == State::involuntary_switches) thread.involuntary_switches += sample.weight;
  }
}

}  // namespace

Profile select_threads(Profile profile, const std::vector<bool>& kept) {
  const std::vector<ThreadId> thread_ids = keep_only(profile.threads, kept);
  std::erase_if(profile.samples, [&](const Sample& sample) { return !kept[sample.thread]; });

  std::vector<bool> kept_objects(profile.wait_objects.size());
  std::vector<bool> kept_processes(profile.processes.size());
  for (const Thread& thread : profile.threads) kept_processes[thread.process] = true;
  const std::vector<bool> has_threads = kept_processes;
  for (const Sample& sample : profile.samples) {
    if (sample.object == kNone) continue;
    kept_objects[sample.object] = true;
    kept_processes[profile.wait_objects[sample.object].process] = true;
  }
  std::erase_if(profile.traffic, [&](const Traffic& one) {
    return !has_threads[profile.wait_objects[one.object].process];
  });
  for (const Traffic& traffic : profile.traffic) kept_objects[traffic.object] = true;
  const std::vector<WaitObjectId> object_ids = keep_only(profile.wait_objects, kept_objects);
  const std::vector<ProcessId> process_ids = keep_only(profile.processes, kept_processes);

  std::erase_if(profile.mappings, [&](const Mapping& one) { return !kept_processes[one.process]; });
  for (Mapping& mapping : profile.mappings) mapping.process = process_ids[mapping.process];
  std::erase_if(profile.regions, [&](const auto& one) { return !kept_processes[one.process]; });
  for (RegionPasses& passes : profile.regions) passes.process = process_ids[passes.process];
  for (Thread& thread : profile.threads) thread.process = process_ids[thread.process];
  for (WaitObject& object : profile.wait_objects) object.process = process_ids[object.process];
  for (Sample& sample : profile.samples) {
    sample.thread = thread_ids[sample.thread];
    if (sample.object != kNone) sample.object = object_ids[sample.object];
  }
  for (Traffic& traffic : profile.traffic) traffic.object = object_ids[traffic.object];
  keep_threads_in(profile.event_loops, thread_ids);
  keep_threads_in(profile.history.turns, thread_ids);
  keep_threads_in(profile.history.links, thread_ids);
  std::erase_if(profile.history.links, [&](const Link& link) { return !kept[link.from]; });
  for (Link& link : profile.history.links) link.from = thread_ids[link.from];
  DataAccesses& accesses = profile.accesses;
  std::erase_if(accesses.samples, [&](const DataAccess& one) { return !kept[one.thread]; });
  std::erase_if(accesses.areas,
                [&](const MemoryArea& one) { return !kept_processes[one.process]; });
  for (DataAccess& sample : accesses.samples) sample.thread = thread_ids[sample.thread];
  for (MemoryArea& area : accesses.areas) area.process = process_ids[area.process];
  return profile;
}

Profile select_time(Profile profile, TimeRange range) {
  std::optional<Timelines> timelines;
  if (profile.run.switches) timelines.emplace(profile, range).clip(profile.samples);
  std::uint64_t timeless_ns = 0;
  for (Sample& sample : profile.samples) {
    if (sample.state == State::critical) continue;  // it was laid for this range
    if (sample.count > 0) {
      if (!timelines || !wall_time().adds(sample.state)) clip(sample, range);
      continue;
    }
    if (is_duration(sample.state)) timeless_ns += sample.weight;
    sample.weight = 0;
  }
  std::erase_if(profile.samples, [](const Sample& sample) { return sample.weight == 0; });
  std::erase_if(profile.accesses.samples, [&](const DataAccess& sample) {
    return sample.time_ns <= range.from_ns || sample.time_ns > range.to_ns;
  });
  for (Turn& turn : profile.history.turns) {
    const std::uint64_t end_ns = std::min(turn.start_ns + turn.duration_ns, range.to_ns);
    turn.start_ns = std::max(turn.start_ns, range.from_ns);
    turn.duration_ns = excess(end_ns, turn.start_ns);
  }
  std::erase_if(profile.history.turns, [](const Turn& turn) { return turn.duration_ns == 0; });
  if (timeless_ns > 0) {
    profile.notes.push_back(make_note("timeless", static_cast<double>(timeless_ns) / 1e6));
  }
  recount_threads(profile, range);
  if (timelines) timelines->fill_lives(profile.threads);

  std::vector<bool> alive;
  alive.reserve(profile.threads.size());
  for (const Thread& thread : profile.threads) alive.push_back(thread.start_ns < thread.end_ns);
  for (const Sample& sample : profile.samples) alive[sample.thread] = true;
  return select_threads(std::move(profile), alive);
}

}  // namespace callsift

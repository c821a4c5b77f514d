#include "profiler/recorder/sources/agent/process_regions.hpp"

#include <fmt/format.h>

#include <cstring>

#include "profiler/recorder/sources/agent/tally_sum.hpp"

namespace callsift {

ProcessRegions::ProcessRegions(Journal& journal, const protocol::Header& header, ProcessId process,
                               Process owner)
    : journal_(journal),
      header_(header),
      process_(process),
      owner_(std::move(owner)),
      born_ns_(monotonic_ns()) {}

void ProcessRegions::find_new_tallies() {
  if (header_.regions.slots_lent == 0) return;
  for (const protocol::Slot* slot : slots_) {
    if (slot->holds_tallies == 0) continue;
    const auto& tallies = *reinterpret_cast<const protocol::RegionTallies*>(slot->ring.data());
    for (std::size_t& seen = tallies_seen_[slot]; seen < tallies.size(); ++seen) {
      const protocol::RegionTally& tally = tallies[seen];
      const std::uint64_t hash = tally.name_hash;
      if (hash == 0) break;
      const std::string name(tally.name.data(), strnlen(tally.name.data(), tally.name.size()));
      regions_[name].tallies.push_back(&tally);
      names_.try_emplace(protocol::path_key(0, hash), name);
    }
  }
}

RegionPathId ProcessRegions::path(protocol::RegionPath path) {
  if (path == protocol::kPausedPath) return kPausedRegion;
  return enter_path(path, protocol::kMaxRegionNames);
}

// A path that the program overwrote may lead in a circle, hence the limit.
RegionPathId ProcessRegions::enter_path(protocol::RegionPath path, unsigned depth_left) {
  const protocol::RegionPaths& keys = header_.regions.paths;
  if (path == 0 || path > keys.size() || depth_left == 0) return kNone;
  if (const auto known = paths_.find(path); known != paths_.end()) return known->second;
  const std::uint64_t key = keys[path - 1];
  const RegionPathId outer = enter_path(protocol::outer_path(key), depth_left - 1);
  const std::uint64_t name_key = protocol::path_key(0, key << 16);
  if (!names_.contains(name_key)) find_new_tallies();
  // Without a name, it is the agent's calibration, or its tally's slot is not mapped yet.
  const auto name = names_.find(name_key);
  if (name == names_.end()) return outer;
  return paths_[path] = journal_.writer().add(RegionPath{outer, name->second});
}

void ProcessRegions::checkpoint(std::uint64_t now_ns) {
  if (now_ns < due_ns_) return;
  due_ns_ = now_ns + (now_ns - std::min(now_ns, born_ns_)) / 10;
  write();
}

void ProcessRegions::write() {
  note_limits();
  find_new_tallies();
  if (regions_.empty()) return;
  const RegionClock clock = rate_.measure();
  for (auto& [name, region] : regions_) {
    RegionPasses passes = sum_of(region.tallies);
    if (passes == region.written) continue;
    region.written = passes;
    passes.process = process_;
    passes.name = name;
    passes.clock = {clock.cycles_per_second, clock.step, passes.clock.cost};
    if (region.id) {
      journal_.writer().update(*region.id, passes);
    } else {
      region.id = journal_.writer().add(passes);
    }
  }
}

void ProcessRegions::note_limits() {
  const protocol::RegionHeader& shared = header_.regions;
  if (shared.was_paused != 0) {
    journal_.note(
        owner_,
        fmt::format(
            "'{}' paused its own sampling. What it did meanwhile is left out, except from each "
            "thread's totals.",
            owner_.name));
  }
  if (shared.ran_out_of_tallies != 0) {
    journal_.note(owner_, fmt::format("Some regions of '{}' were not counted: a thread used more "
                                      "than {} names, or there was no "
                                      "memory left. Use fewer names.",
                                      owner_.name, protocol::kMaxRegionNames));
  }
  if (shared.ran_out_of_paths != 0) {
    journal_.note(owner_, fmt::format("'{}' nested its regions in too many ways, so --region "
                                      "misses some samples of inner ones.",
                                      owner_.name));
  }
  if (shared.met_unknown_thread != 0) {
    journal_.note(owner_, fmt::format("Some regions of '{}' were not counted: they ran in a thread "
                                      "that pthread_create did not start, or after "
                                      "prctl(PR_SET_TSC) had forbidden their clock.",
                                      owner_.name));
  }
}

}  // namespace callsift

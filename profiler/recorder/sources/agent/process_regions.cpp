#include "profiler/recorder/sources/agent/process_regions.hpp"

#include "profiler/recorder/sources/agent/agent_memory.hpp"

namespace callsift {
namespace {

using Shared = protocol::PassLengths;

// Months of the shortest passes. Sums of such counts over all tallies stay within 64 bits.
std::uint64_t bounded(std::uint64_t count) { return std::min(count, std::uint64_t{1} << 47); }

class LengthSum {
 public:
  void add(const Shared& lengths) {
    const std::uint64_t rows = lengths.rows_used;
    if (rows == 0) return;
    for (unsigned bucket = 0; bucket < lengths.buckets.size(); ++bucket) {
      if ((rows >> bucket / Shared::kRowSize & 1) == 0) continue;
      if (const std::uint64_t count = bounded(lengths.buckets[bucket])) {
        counts_[bucket] = bounded(counts_[bucket] + count);
      }
    }
    least_ = std::min(least_, lengths.least.load());
    most_ = std::max(most_, lengths.most.load());
    total_ += static_cast<std::uint64_t>(lengths.total.load());
  }

  PassLengths result() const {
    if (counts_.empty()) return {};
    PassLengths sum{.total = static_cast<std::int64_t>(total_)};
    for (const auto& [bucket, count] : counts_) {
      const std::int64_t start = Shared::start_of(bucket);
      sum.bins.push_back(
          {start, static_cast<std::uint64_t>(Shared::start_of(bucket + 1) - start), count});
    }
    const auto within = [](std::int64_t cycles, const LengthBin& bin) {
      return std::clamp(cycles, bin.start, bin.start + static_cast<std::int64_t>(bin.width) - 1);
    };
    sum.least = within(least_, sum.bins.front());
    sum.most = std::max(sum.least, within(most_, sum.bins.back()));
    return sum;
  }

 private:
  std::map<unsigned, std::uint64_t> counts_;
  std::int64_t least_ = INT64_MAX;
  std::int64_t most_ = INT64_MIN;
  std::uint64_t total_ = 0;
};

// The tallies that a process's threads keep for one region may be changing as they are read, and
// the program may have overwritten them. Leaves out the process, the name, and the clock's rate.
RegionPasses sum_of(std::span<const protocol::RegionTally* const> tallies) {
  RegionPasses sum;
  LengthSum undisturbed;
  LengthSum set_apart;
  std::uint64_t begun = 0;
  std::uint64_t most_begun = 0;
  for (const protocol::RegionTally* tally : tallies) {
    // Read before the lengths, so that passes made in the meantime do not look unfinished.
    const std::uint64_t own_begun = bounded(tally->begun);
    begun += own_begun;
    sum.switched += bounded(tally->switched);
    sum.migrated += bounded(tally->migrated);
    sum.unmatched += bounded(tally->unmatched);
    undisturbed.add(tally->undisturbed);
    set_apart.add(tally->set_apart);
    if (own_begun > most_begun) sum.clock.cost = static_cast<std::uint32_t>(tally->clock_cost);
    most_begun = std::max(most_begun, own_begun);
  }
  sum.undisturbed = undisturbed.result();
  sum.set_apart = set_apart.result();
  const std::uint64_t apart = count_of(sum.set_apart);
  sum.switched = std::min(sum.switched, apart);
  sum.migrated = std::min(sum.migrated, apart - sum.switched);
  sum.unfinished = excess(begun, count_of(sum.undisturbed) + apart);
  return sum;
}

}  // namespace

void ProcessRegions::find_new_tallies() {
  if (header_.regions.slots_lent == 0) return;
  for (const protocol::Slot* slot : slots_) {
    if (slot->holds_tallies == 0) continue;
    const auto& tallies = *reinterpret_cast<const protocol::RegionTallies*>(slot->ring.data());
    for (std::size_t& seen = tallies_seen_[slot]; seen < tallies.size(); ++seen) {
      const protocol::RegionTally& tally = tallies[seen];
      const std::uint64_t hash = tally.name_hash;
      if (hash == 0) break;
      const std::string name = text_in(tally.name);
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
  due_ns_ = now_ns + excess(now_ns, born_ns_) / 10;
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
    passes.process = space_.id();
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
  const auto note = [&](KnownKind kind, auto... figures) {
    journal_.note(space_.process(), make_note(kind, space_.process().name, figures...));
  };
  const protocol::RegionHeader& shared = header_.regions;
  if (shared.was_paused != 0) note("paused_itself");
  if (shared.ran_out_of_tallies != 0) note("too_many_regions", protocol::kMaxRegionNames);
  if (shared.ran_out_of_paths != 0) note("too_many_region_paths");
  if (shared.met_unknown_thread != 0) note("regions_in_unknown_thread");
}

}  // namespace callsift

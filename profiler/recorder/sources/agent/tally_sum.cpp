#include "profiler/recorder/sources/agent/tally_sum.hpp"

#include <map>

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

}  // namespace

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
  sum.unfinished = begun - std::min(begun, count_of(sum.undisturbed) + apart);
  return sum;
}

}  // namespace callsift

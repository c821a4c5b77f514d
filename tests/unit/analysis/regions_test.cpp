// Regions in a recording, and the figures that are drawn from their histograms.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

#include "profiler/analysis/regions/region_timings.hpp"
#include "profiler/protocol/regions.hpp"
#include "tests/unit/formats/memory_recording.hpp"

namespace callsift {
namespace {

using Buckets = protocol::PassLengths;

constexpr std::uint64_t kGigahertz = 1'000'000'000;

PassLengths binned(const std::vector<std::int64_t>& readings) {
  PassLengths lengths{std::ranges::min(readings), std::ranges::max(readings)};
  std::map<unsigned, std::uint64_t> counts;
  for (const std::int64_t cycles : readings) {
    ++counts[Buckets::bucket_of(cycles)];
    lengths.total += cycles;
  }
  for (const auto& [bucket, count] : counts) {
    const std::int64_t start = Buckets::start_of(bucket);
    lengths.bins.push_back(
        {start, static_cast<std::uint64_t>(Buckets::start_of(bucket + 1) - start), count});
  }
  return lengths;
}

TEST(Regions, BucketsLeaveNoGaps) {
  for (unsigned bucket = 0; bucket < Buckets::kRows * Buckets::kRowSize; ++bucket) {
    ASSERT_EQ(Buckets::bucket_of(Buckets::start_of(bucket)), bucket);
    ASSERT_EQ(Buckets::bucket_of(Buckets::start_of(bucket + 1) - 1), bucket);
  }
}

TEST(Regions, QuantilesAgreeWithSortedReadingsAndTheHistogramHoldsThemAll) {
  std::mt19937_64 random;
  for (const double spread : {0.05, 0.5, 2.0}) {
    std::lognormal_distribution<double> length(12, spread);
    std::vector<std::int64_t> readings(20'000);
    std::ranges::generate(readings, [&] { return std::llround(length(random)); });
    std::ranges::sort(readings);
    PassDistribution passes;
    passes.add(binned(readings), {kGigahertz});
    for (const int percent : {10, 50, 90, 99}) {
      const auto exact = static_cast<double>(readings[readings.size() * percent / 100]);
      EXPECT_NEAR(passes.quantile_ns(percent / 100.0), exact, exact / 64);
    }
    std::uint64_t held = 0;
    for (const HistogramRow& row : passes.histogram(8)) {
      EXPECT_LT(row.from_ns, row.to_ns);
      EXPECT_LT(row.count, readings.size() / 2);
      held += row.count;
    }
    EXPECT_EQ(held, readings.size());
  }
}

TEST(Regions, TheMedianLiesBetweenTheStepsOfACoarseCounter) {
  constexpr int kStep = 26;
  for (int length = 100; length < 100 + kStep; ++length) {
    std::vector<std::int64_t> readings(kStep);
    for (int phase = 0; phase < kStep; ++phase) readings[phase] = (phase + length) / kStep * kStep;
    PassDistribution passes;
    passes.add(binned(readings), {kGigahertz, kStep});
    EXPECT_NEAR(passes.quantile_ns(0.5), length, kStep / 7.0);
  }
}

TEST(Regions, ProcessesOnDifferentClocksAddUpInNanoseconds) {
  Profile profile;
  profile.regions = {{0, "step", {kGigahertz}, binned({1000, 1000})},
                     {1, "step", {3 * kGigahertz}, binned({3000, 3000, 3000})}};
  const std::vector<RegionTiming> timings = region_timings(profile);
  ASSERT_EQ(timings.size(), 1U);
  EXPECT_EQ(timings[0].count(), 5U);
  EXPECT_NEAR(timings[0].undisturbed.quantile_ns(0.5), 1000, 1);
}

Profile one_sample_in(RegionPathId region) {
  Profile profile;
  profile.processes = {{}};
  profile.threads = {{.process = 0}};
  profile.locations = {{}};
  profile.stacks = {{kNone, 0}};
  profile.samples = {{.weight = 1, .thread = 0, .stack = 0, .region = region}};
  return profile;
}

TEST(Regions, ARecordingKeepsThemAndALaterEntryReplacesAnEarlierOne) {
  MemoryRecording recording(one_sample_in(1));
  const std::vector<RegionPath> paths = {{kNone, "outer"}, {0, "inner"}};
  for (const RegionPath& path : paths) recording.writer.add(path);
  const RegionPasses passes{
      0, "inner", {kGigahertz, 26, 50}, binned({-3, 700}), binned({90'000}), 1, 2, 3, 4};
  recording.writer.update(recording.writer.add(RegionPasses{0, "inner"}), passes);
  const Profile read = read_bytes(recording.bytes(), SampleDetail::merged);
  EXPECT_EQ(read.region_paths, paths);
  EXPECT_EQ(read.regions, std::vector{passes});
  EXPECT_EQ(read.samples.at(0).region, 1U);
}

TEST(Regions, ASampleWhosePathNeverCameIsInNoRegion) {
  EXPECT_EQ(read_bytes(MemoryRecording(one_sample_in(7)).bytes()).samples.at(0).region, kNone);
}

}  // namespace
}  // namespace callsift

#include <gtest/gtest.h>
#include <sys/mman.h>

#include "formats/recording_reader.hpp"
#include "profiler/recorder/thread_ledger.hpp"

namespace callsift {
namespace {

constexpr std::uint64_t kMs = 1'000'000;
constexpr std::uint64_t kTick = 4 * kMs;

struct Shown {
  std::uint64_t placed_ms = 0;
  std::uint64_t unsampled_ms = 0;
  bool operator==(const Shown&) const = default;
};

Shown calibrate(int threads, int samples_each, std::uint64_t weight_ns, std::uint64_t counted_ns) {
  const Descriptor file(memfd_create("recording", 0));
  Journal journal(file.get());
  CpuCalibration calibration(journal, kTick);
  const ProcessId process = journal.writer().add(Process{});
  for (int thread = 0; thread < threads; ++thread) {
    ThreadLedger ledger(journal, {.process = process}, {}, 0);
    for (int sample = 0; sample < samples_each; ++sample) {
      ledger.add({.weight = weight_ns, .stack = journal.label("work")});
    }
    ledger.saw_cpu(counted_ns, counted_ns);
    ledger.close(calibration, true, false);
  }
  calibration.settle_run(threads * counted_ns, counted_ns);
  journal.writer().flush();
  const std::string path = "/proc/self/fd/" + std::to_string(file.get());
  Shown shown;
  for (const Sample& sample : read_recording(path, SampleDetail::each).samples) {
    (sample.count == 0 ? shown.unsampled_ms : shown.placed_ms) += sample.weight;
  }
  return {(shown.placed_ms + kMs / 2) / kMs, (shown.unsampled_ms + kMs / 2) / kMs};
}

TEST(CalibrationTest, WhatChanceExplainsIsScaledAway) {
  EXPECT_EQ(calibrate(1, 240, kTick, 1000 * kMs), (Shown{1000, 0}));
  EXPECT_EQ(calibrate(1, 270, kTick, 1000 * kMs), (Shown{1000, 0}));
}

TEST(CalibrationTest, TimeThatWasMissedIsShownAndNotSpread) {
  EXPECT_EQ(calibrate(1, 125, kTick, 1000 * kMs), (Shown{500, 500}));
}

TEST(CalibrationTest, ManyFineSamplesLeaveLittleToChance) {
  EXPECT_EQ(calibrate(1000, 2, kMs / 4, 3 * kMs / 4), (Shown{500, 250}));
}

}  // namespace
}  // namespace callsift

#include <gtest/gtest.h>
#include <sys/mman.h>

#include "formats/recording/reader.hpp"
#include "profiler/recorder/sink/thread_entry.hpp"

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
  Sink sink(file.get(), {}, {kTick, kTick});
  Journal& journal = sink.journal;
  const ProcessId process = journal.writer().add(Process{});
  for (int thread = 0; thread < threads; ++thread) {
    ThreadEntry entry(sink, {.process = process}, {}, 0);
    for (int sample = 0; sample < samples_each; ++sample) {
      entry.add({.weight = weight_ns, .stack = journal.label("work")});
    }
    entry.cpu_tally().has_timer = false;
    entry.saw_cpu(counted_ns, counted_ns);
    entry.close(true);
  }
  sink.calibration.reconcile_run(threads * counted_ns, counted_ns);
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

// One second of a thread that a perf clock sampled at 1 kHz.
CpuTally clocked(double user_ms, int kernel_ticks, int all_ticks) {
  CpuTally tally(kTick);
  tally.counted_ns = tally.clocked_ns = 1000 * kMs;
  tally.life_ns = 4 * tally.clocked_ns;
  tally.has_clock = true;
  tally.user = {user_ms * kMs, user_ms * kMs * kMs};
  for (int tick = 0; tick < kernel_ticks; ++tick) {
    tally.add(Sample{.weight = kTick, .in_kernel = true});
  }
  tally.ticked_ns = static_cast<double>(all_ticks * kTick);
  return tally;
}

TEST(CalibrationTest, KernelTimeIsWhatThePerfClockMissedWhenTicksKeepTime) {
  const CpuTally tally = clocked(750, 500, 500);
  const Reconciliation found = reconcile(tally, kMs);
  EXPECT_DOUBLE_EQ(found.user.factor, 1);
  EXPECT_DOUBLE_EQ(found.kernel.factor * tally.kernel.ns, 250 * kMs);
  EXPECT_EQ(found.user.widening, 1);
  EXPECT_DOUBLE_EQ(found.doubtful_ns, 250 * kMs);
}

TEST(CalibrationTest, KernelTimeThatNoTickMetIsNotSpreadOverUserCode) {
  const Reconciliation found = reconcile(clocked(750, 0, 250), kMs);
  EXPECT_DOUBLE_EQ(found.user.factor, 1);
  EXPECT_DOUBLE_EQ(found.unsampled_ns, 250 * kMs);
  EXPECT_NEAR(750 / found.user.widening, 6, 0.1);
}

TEST(CalibrationTest, OnASharedCpuFewKernelTicksStandForAllTheKernelTime) {
  CpuTally tally = clocked(650, 30, 250);
  tally.preemptions = 250;
  const Reconciliation found = reconcile(tally, kMs);
  EXPECT_DOUBLE_EQ(found.kernel.factor * tally.kernel.ns, 350 * kMs);
  EXPECT_EQ(found.unsampled_ns, 0);
  EXPECT_DOUBLE_EQ(found.doubtful_ns, 350 * kMs);
}

TEST(CalibrationTest, WhatABlockedSignalMissedIsNoKernelTime) {
  CpuTally tally = clocked(650, 30, 250);
  tally.preemptions = 250;
  tally.held_ns = 100 * kMs;
  const Reconciliation found = reconcile(tally, kMs);
  EXPECT_DOUBLE_EQ(found.kernel.factor, 1);
  EXPECT_DOUBLE_EQ(found.unsampled_ns, 230 * kMs);
  EXPECT_FALSE(found.is_unsampled_in_kernel);
}

// In milliseconds, outside the kernel and in it, when 100 ms more were used than any thread
// counted.
std::pair<std::uint64_t, std::uint64_t> unsampled(const CpuTally& tally, std::uint64_t tick_ns) {
  const Descriptor file(memfd_create("recording", 0));
  Journal journal(file.get());
  CpuCalibration calibration(journal, {tick_ns, kMs});
  const ThreadId thread = journal.writer().add(Thread{.process = journal.writer().add(Process{})});
  calibration.reconcile_thread(thread, "", tally, true, 0);
  calibration.reconcile_run(1100 * kMs, 0);
  journal.writer().flush();
  const std::string path = "/proc/self/fd/" + std::to_string(file.get());
  std::pair<std::uint64_t, std::uint64_t> found;
  for (const Sample& sample : read_recording(path, SampleDetail::each).samples) {
    (sample.in_kernel ? found.second : found.first) += (sample.weight + kMs / 2) / kMs;
  }
  return found;
}

TEST(CalibrationTest, UnsampledTimeIsTheKernelsOnlyWhereThatIsKnown) {
  using Parts = std::pair<std::uint64_t, std::uint64_t>;
  const CpuTally in_step = clocked(750, 0, 500);
  EXPECT_EQ(unsampled(in_step, kTick), Parts(100, 250));
  EXPECT_EQ(unsampled(in_step, 5 * kTick), Parts(100, 250));  // too short to stand alone
  EXPECT_EQ(unsampled(clocked(750, 0, 250), kTick), Parts(350, 0));
}

TEST(CalibrationTest, ShortThreadsThatAreNeverMetYoungAreDoubted) {
  for (const std::uint64_t youngest_ns : {std::uint64_t{0}, kTick / 2}) {
    CpuTally pool(kTick);
    for (std::uint64_t index = 0; index < 200; ++index) {
      CpuTally thread(kTick);
      thread.counted_ns = thread.clocked_ns = thread.life_ns = kTick;
      thread.add(CpuTally::Tick{.time_ns = index * kTick,
                                .weight_ns = kTick,
                                .cpu_ns = youngest_ns + (kTick - youngest_ns) * index / 200});
      thread.add(Sample{.weight = kTick});
      pool.add(thread);
    }
    EXPECT_EQ(reconcile(pool, kTick).doubtful_ns, youngest_ns == 0 ? 0 : pool.counted_ns);
  }
}

// One second of a thread that only ticks sampled, and that gives up its CPU so often.
CpuTally ticked(double preemptions, std::uint64_t ticks_between_yields) {
  CpuTally tally(kTick);
  tally.counted_ns = tally.clocked_ns = 1000 * kMs;
  tally.life_ns = 2 * tally.clocked_ns;
  tally.preemptions = preemptions;
  std::uint64_t cpu_ns = 0;
  for (std::uint64_t tick = 1; cpu_ns < 1000 * kMs; ++tick) {
    cpu_ns += tick % ticks_between_yields == 0 ? kTick + kMs : kTick;
    tally.add(CpuTally::Tick{.time_ns = 2 * tick * kTick, .weight_ns = kTick, .cpu_ns = cpu_ns});
    tally.add(Sample{.weight = kTick});
  }
  return tally;
}

TEST(CalibrationTest, TicksAloneAreDoubtedWhereTurnsOnASharedCpuAreBroken) {
  const Reconciliation found = reconcile(ticked(250, 2), kTick);
  EXPECT_EQ(found.doubtful_ns, 1000 * kMs);
  EXPECT_GT(found.user.widening, 25);
  EXPECT_EQ(reconcile(ticked(250, 50), kTick).doubtful_ns, 0);
  EXPECT_EQ(reconcile(ticked(5, 2), kTick).doubtful_ns, 0);
}

TEST(CalibrationTest, ALoopThatMaySpinInStepHasWideErrors) {
  CpuTally tally = ticked(0, 1000);
  EXPECT_EQ(reconcile(tally, kTick).user.widening, 1);
  tally.rhythm.place_last(1, true);
  EXPECT_GT(reconcile(tally, kTick).user.widening, 50);
}

TEST(CalibrationTest, TwoClocksThatAgreeLeaveNoDoubt) {
  const CpuTally tally = clocked(740, 60, 250);
  const Reconciliation found = reconcile(tally, kMs);
  const double kernel_ns = found.kernel.factor * tally.kernel.ns;
  EXPECT_GT(kernel_ns, 245 * kMs);
  EXPECT_LT(kernel_ns, 260 * kMs);
  EXPECT_DOUBLE_EQ(kernel_ns + found.user.factor * tally.user.ns, 1000 * kMs);
  EXPECT_EQ(found.doubtful_ns + found.unsampled_ns, 0);
}

}  // namespace
}  // namespace callsift

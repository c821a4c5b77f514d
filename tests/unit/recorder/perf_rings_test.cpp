#include <gtest/gtest.h>
#include <unistd.h>

#include "profiler/recorder/sink/journal.hpp"
#include "profiler/recorder/sources/outside/access.hpp"
#include "profiler/recorder/sources/outside/perf/task_clock.hpp"

namespace callsift {
namespace {

constexpr std::uint64_t kPeriodNs = 200'000;

void burn(std::uint64_t work_ns) {
  const std::uint64_t end_ns = read_clock(CLOCK_THREAD_CPUTIME_ID) + work_ns;
  while (read_clock(CLOCK_THREAD_CPUTIME_ID) < end_ns) {
    for (int step = 0; step < 100'000; ++step) asm volatile("");
  }
}

TEST(PerfRings, CountTheTimeForWhichTheyFilledUpWhileBeingDrained) {
  if (perf_refusal()) GTEST_SKIP() << *perf_refusal();
  PerfRings rings;
  const ClockPlan plan{kPeriodNs, copy_size_for(rings.ring_size(), kPeriodNs)};
  const TaskClock clock(rings, gettid(), plan, {});
  const std::uint64_t filling_ns = rings.ring_size() / plan.copy_size * kPeriodNs;
  const std::uint64_t began_ns = monotonic_ns();

  burn(filling_ns / 2);
  EXPECT_EQ(rings.gather(monotonic_ns(), plan.largest_sample()), 0);
  // Whichever CPUs it runs on, their rings are full for the rest.
  std::uint64_t delay_ns = (rings.rings().size() + 4) * filling_ns;
  rings.drain([&](const PerfRecord&) { burn(std::exchange(delay_ns, 0)); });

  const std::uint64_t full_ns = rings.gather(monotonic_ns(), plan.largest_sample());
  EXPECT_GT(full_ns, 2 * filling_ns);
  EXPECT_LT(full_ns, rings.rings().size() * (monotonic_ns() - began_ns));
}

}  // namespace
}  // namespace callsift

#include <gmock/gmock.h>
#include <sys/mman.h>

#include <fstream>
#include <map>

#include "profiler/runs/counters.hpp"
#include "profiler/runs/machine/machine_watch.hpp"
#include "profiler/runs/x86_64/cpu_features.hpp"

namespace callsift {
namespace {
namespace fs = std::filesystem;

/// A folder that stands in for the root, with files as the kernel's documentation gives them.
class KernelFiles : public testing::Test {
 protected:
  void TearDown() override { fs::remove_all(root); }

  void write(const fs::path& path, const char* text) {
    fs::create_directories((root / path).parent_path());
    std::ofstream(root / path) << text;
  }

  const fs::path root = testing::TempDir() + "callsift-machine-" + std::to_string(::getpid());
};

TEST_F(KernelFiles, TotalsCoverOnlyTheChosenCpus) {
  write("proc/stat",
        "cpu  9 9 9 9 9 9 9 9 0 0\n"
        "cpu0 7000 0 0 7000 0 0 0 7000 0 0\n"
        "cpu1 100 20 30 400 50 6 4 80 10 0\n"
        "intr 5\n");
  const MachineTotals totals = read_machine_totals({1}, root);
  EXPECT_DOUBLE_EQ(totals.busy_s, 1.6);
  EXPECT_DOUBLE_EQ(totals.idle_s, 4.5);
  EXPECT_DOUBLE_EQ(totals.stolen_s, 0.8);
}

TEST_F(KernelFiles, ALimitOnAnAncestorCgroupIsFound) {
  write("proc/self/cgroup", "0::/pod/app\n");
  write("sys/fs/cgroup/pod/cpu.max", "150000 100000\n");
  write("sys/fs/cgroup/pod/cpu.stat", "nr_throttled 3\nthrottled_usec 2500000\n");
  write("sys/fs/cgroup/pod/app/cpu.max", "max 100000\n");
  EXPECT_EQ(cpu_quota(root), 1.5);
  EXPECT_DOUBLE_EQ(read_machine_totals({0}, root).throttled_s, 2.5);
}

TEST_F(KernelFiles, TheFirstVersionOfCgroupsIsRead) {
  write("proc/self/cgroup", "3:cpuset:/other\n2:cpu,cpuacct:/job\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(cpu_quota(root), std::nullopt);
  write("sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "50000\n");
  write("sys/fs/cgroup/cpu/job/cpu.cfs_period_us", "100000\n");
  write("sys/fs/cgroup/cpu/job/cpu.stat", "throttled_time 500000000\n");
  EXPECT_EQ(cpu_quota(root), 0.5);
  EXPECT_DOUBLE_EQ(read_machine_totals({0}, root).throttled_s, 0.5);
}

TEST_F(KernelFiles, AnInvariantCounterNeedsBothFlags) {
  write("proc/cpuinfo", "fpu\t\t: yes\nflags\t\t: tsc constant_tsc nonstop_tsc\n");
  EXPECT_TRUE(has_invariant_counter(root));
  write("proc/cpuinfo", "flags\t\t: tsc constant_tsc hypervisor\n");
  EXPECT_FALSE(has_invariant_counter(root));
}

CounterReading scaled(RawCount raw) { return scale_count({&raw, 1}); }

TEST(Counters, AMultiplexedCountIsScaledAndSaysSo) {
  EXPECT_EQ(scaled({1000, 400, 100}).value, 4000);
  EXPECT_THAT(scaled({1000, 400, 100}).remark, testing::HasSubstr("scaled"));
  EXPECT_EQ(scaled({1000, 400, 400}).remark, "");
  EXPECT_EQ(scaled({0, 400, 0}).value, std::nullopt);
}

/// The PMUs of a hybrid CPU, as perf's intel-hybrid.txt describes them.
class HybridCpu : public KernelFiles {
 protected:
  static constexpr std::uint64_t kOnCore = 0x4'0000'0000 | PERF_COUNT_HW_INSTRUCTIONS;
  static constexpr std::uint64_t kOnAtom = 0xa'0000'0000 | PERF_COUNT_HW_INSTRUCTIONS;
  static constexpr CounterEvent kInstructions{"", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS};

  void SetUp() override {
    write(devices / "cpu_core/type", "4\n");
    write(devices / "cpu_core/cpus", "0-15\n");
    write(devices / "cpu_atom/type", "10\n");
    write(devices / "cpu_atom/cpus", "16-23\n");
    write(devices / "software/type", "1\n");
  }

  /// Reads from a kernel that has just these counts, by `config`.
  CounterReading read(const std::map<std::uint64_t, RawCount>& counts,
                      const CounterEvent& event = kInstructions) {
    const auto open = [&](perf_event_attr attributes) {
      const auto count = counts.find(attributes.config);
      errno = ENOENT;
      if (count == counts.end()) return Descriptor();
      Descriptor file(::memfd_create("counter", 0));
      EXPECT_GT(::pwrite(file.get(), &count->second, sizeof(RawCount), 0), 0);
      return file;
    };
    return Counter(event, root, open).read();
  }

  const fs::path devices = "sys/bus/event_source/devices";
};

TEST_F(HybridCpu, TheCountsOfBothKindsOfCoreAreAddedAndNotScaled) {
  const CounterReading reading =
      read({{kOnCore, {900, 10'000, 1'000}}, {kOnAtom, {2000, 10'000, 8'999}}});
  EXPECT_EQ(reading.value, 2900);
  EXPECT_EQ(reading.remark, "");
  EXPECT_EQ(read({{kOnCore, {0, 400, 0}}, {kOnAtom, {2000, 400, 400}}}).value, 2000);
}

TEST_F(HybridCpu, OnlyTimeInWhichNeitherKindCountedIsMadeUpFor) {
  const CounterReading reading = read({{kOnCore, {300, 400, 100}}, {kOnAtom, {200, 400, 100}}});
  EXPECT_EQ(reading.value, 1000);
  EXPECT_THAT(reading.remark, testing::HasSubstr("scaled"));
}

TEST_F(HybridCpu, AnEventThatOneKindLacksIsUnavailableUnlessThatKindIsOffline) {
  EXPECT_EQ(read({{kOnCore, {300, 400, 400}}}).value, std::nullopt);
  EXPECT_EQ(read({{kOnAtom, {300, 400, 400}}}).value, std::nullopt);
  write(devices / "cpu_atom/cpus", "\n");
  EXPECT_EQ(read({{kOnCore, {300, 400, 400}}}).value, 300);
}

TEST_F(HybridCpu, SoftwareEventsAndOtherCpusNameNoPmu) {
  EXPECT_EQ(read({{kMigrationEvent.config, {7, 400, 400}}}, kMigrationEvent).value, 7);
  fs::remove_all(root / devices);
  write(devices / "cpu/type", "4\n");
  EXPECT_EQ(read({{kInstructions.config, {7, 400, 400}}}).value, 7);
}

TEST(CpuLists, RunsOfCpusBecomeRanges) { EXPECT_EQ(cpu_list_text({0, 2, 3, 4, 7}), "0,2-4,7"); }

}  // namespace
}  // namespace callsift

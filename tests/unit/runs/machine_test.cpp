#include <gmock/gmock.h>

#include <fstream>

#include "profiler/runs/counters.hpp"
#include "profiler/runs/machine_watch.hpp"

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

TEST(Counters, AMultiplexedCountIsScaledAndSaysSo) {
  EXPECT_EQ(scale_count({1000, 400, 100}).value, 4000);
  EXPECT_THAT(scale_count({1000, 400, 100}).remark, testing::HasSubstr("scaled"));
  EXPECT_EQ(scale_count({1000, 400, 400}).remark, "");
  EXPECT_EQ(scale_count({0, 400, 0}).value, std::nullopt);
}

TEST(CpuLists, RunsOfCpusBecomeRanges) { EXPECT_EQ(cpu_list_text({0, 2, 3, 4, 7}), "0,2-4,7"); }

}  // namespace
}  // namespace callsift

#include "profiler/runs/machine/machine_watch.hpp"

#include <algorithm>
#include <fstream>
#include <set>
#include <sstream>

#include "model/notes/make_note.hpp"
#include "profiler/os/kernel_files.hpp"
#include "profiler/os/proc_files.hpp"
#include "profiler/runs/machine/emulators.hpp"
#include "profiler/runs/x86_64/cpu_features.hpp"

namespace callsift {
namespace {
namespace fs = std::filesystem;

constexpr double kShortestWatchS = 0.25;  // the kernel counts CPU time in hundredths of a second
constexpr double kBusyShare = 0.6;
constexpr double kCompetingShare = 0.15;  // enough to matter where no CPU is left idle
constexpr double kFullShare = 0.1;
constexpr double kNoticeableShare = 0.05;
constexpr double kThrottledShare = 0.01;
constexpr double kLeastOrphansCpuS = 0.005;  // more than it takes to start a process

/// This process's cgroups and their ancestors, in both versions: any of them may hold the limit.
std::vector<fs::path> cpu_cgroups(const fs::path& root) {
  std::vector<fs::path> folders;
  std::ifstream list(root / "proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(list, id, ':') &&
                                          std::getline(list, controllers, ':') &&
                                          std::getline(list, path);) {
    const bool has_cpu = ("," + controllers + ",").find(",cpu,") != std::string::npos;
    if (!has_cpu && !controllers.empty()) continue;
    folders.push_back(root / (has_cpu ? "sys/fs/cgroup/cpu" : "sys/fs/cgroup"));
    for (const fs::path& part : fs::path(path).relative_path()) {
      folders.push_back(folders.back() / part);
    }
  }
  return folders;
}

double cpu_seconds(int who) {
  rusage usage{};
  ::getrusage(who, &usage);
  return cpu_seconds_of(usage);
}

Note disturbances(const Conditions& seen) {
  const bool is_long = seen.elapsed_s >= kShortestWatchS;
  const bool is_busy = seen.others_share >= kBusyShare ||
                       (seen.others_share >= kCompetingShare && seen.idle_share < kFullShare);
  return make_note(
      "disturbed", note_if(is_long && is_busy, "busy", 100 * seen.others_share),
      note_if(is_long && seen.stolen_share >= kNoticeableShare, "stolen_time",
              100 * seen.stolen_share),
      note_if(seen.throttled_s > kThrottledShare * seen.elapsed_s, "cpu_limited", seen.throttled_s),
      note_if(!seen.invariant_counter, "variable_counter"));
}

}  // namespace

MachineTotals read_machine_totals(const CpuList& cpus, const fs::path& root) {
  MachineTotals totals;
  const auto per_second = static_cast<double>(::sysconf(_SC_CLK_TCK));
  std::ifstream stat(root / "proc/stat");
  std::string line;
  std::getline(stat, line);  // the sum of all CPUs
  while (std::getline(stat, line) && line.starts_with("cpu")) {
    unsigned cpu = 0;
    double user = 0, nice = 0, system = 0, idle = 0, io = 0, irq = 0, softirq = 0, stolen = 0;
    std::istringstream(line.substr(3)) >> cpu >> user >> nice >> system >> idle >> io >> irq >>
        softirq >> stolen;
    if (!std::ranges::binary_search(cpus, cpu)) continue;
    totals.busy_s += (user + nice + system + irq + softirq) / per_second;
    totals.idle_s += (idle + io) / per_second;
    totals.stolen_s += stolen / per_second;
  }
  for (const fs::path& cgroup : cpu_cgroups(root)) {
    totals.throttled_s += kernel_number(cgroup / "cpu.stat", "throttled_usec").value_or(0) / 1e6 +
                          kernel_number(cgroup / "cpu.stat", "throttled_time").value_or(0) / 1e9;
  }
  return totals;
}

std::optional<double> cpu_quota(const fs::path& root) {
  std::optional<double> least;
  for (const fs::path& cgroup : cpu_cgroups(root)) {
    double quota = 0;  // "max" and -1 both mean none
    double period = 0;
    std::istringstream(kernel_text(cgroup / "cpu.max") + kernel_text(cgroup / "cpu.cfs_quota_us") +
                       ' ' + kernel_text(cgroup / "cpu.cfs_period_us")) >>
        quota >> period;
    if (quota > 0 && period > 0) least = std::min(quota / period, least.value_or(quota / period));
  }
  return least;
}

MachineWatch::MachineWatch(const CpuList& cpus)
    : cpus_(cpus.empty() ? allowed_cpus() : cpus),
      totals_(read_machine_totals(cpus_)),
      own_cpu_s_(cpu_seconds(RUSAGE_SELF)),
      children_cpu_s_(cpu_seconds(RUSAGE_CHILDREN)) {}

Conditions MachineWatch::conditions() const {
  return conditions_without(cpu_seconds(RUSAGE_CHILDREN) - children_cpu_s_);
}

void MachineWatch::leave_out_past_of(pid_t pid) { past_cpu_s_[pid] = cpu_seconds_of_process(pid); }

Conditions MachineWatch::conditions(const Profile& profile) const {
  // The samples miss time while recording was paused, and the kernel's counts miss orphans.
  double sampled_s = 0;
  for (const Sample& sample : profile.samples) {
    if (sample.state == State::running) sampled_s += static_cast<double>(sample.weight) / 1e9;
  }
  std::set<std::uint32_t> pids;
  for (const Process& process : profile.processes) pids.insert(process.pid);
  double counted_s = cpu_seconds(RUSAGE_CHILDREN) - children_cpu_s_;
  for (const std::uint32_t pid : pids) counted_s += cpu_seconds_of_process(static_cast<pid_t>(pid));
  for (const auto& [pid, cpu_s] : past_cpu_s_) counted_s -= cpu_s;
  return conditions_without(std::max(sampled_s, counted_s));
}

Conditions MachineWatch::conditions_without(double program_cpu_s) const {
  const MachineTotals now = read_machine_totals(cpus_);
  Conditions seen{
      .own_emulator = std::string(own_emulator()),
      .elapsed_s = std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(),
      .throttled_s = now.throttled_s - totals_.throttled_s,
      .invariant_counter = cpu_claims_invariant_counter() || has_invariant_counter()};
  const double busy_s = now.busy_s - totals_.busy_s;
  const double idle_s = now.idle_s - totals_.idle_s;
  const double stolen_s = now.stolen_s - totals_.stolen_s;
  if (const double all_s = busy_s + idle_s + stolen_s; all_s > 0) {
    const double own_s = cpu_seconds(RUSAGE_SELF) - own_cpu_s_ + program_cpu_s;
    seen.others_share = std::max(0.0, busy_s - own_s) / all_s;
    seen.idle_share = idle_s / all_s;
    seen.stolen_share = stolen_s / all_s;
  }
  return seen;
}

void add_run(const RunUsage& run, Conditions& conditions) {
  conditions.slowed_by_counters |= run.was_counted && run.switches_too_often_to_count();
  conditions.left_processes_running |= run.left_processes_running;
  if (run.orphans_cpu_s > std::max(kLeastOrphansCpuS, kNoticeableShare * run.cpu_s())) {
    conditions.orphans_cpu_s = std::max(conditions.orphans_cpu_s, run.orphans_cpu_s);
  }
}

Notes judge_conditions(const Conditions& conditions) {
  // Beside an emulator, nothing else matters. Until its `exec`, a child shows callsift's own.
  if (!conditions.emulator.empty() && conditions.emulator != conditions.own_emulator) {
    return {make_note("emulated", conditions.emulator)};
  }
  if (!conditions.own_emulator.empty()) {
    return {make_note("callsift_emulated", conditions.own_emulator)};
  }
  Notes notes = {disturbances(conditions)};
  if (notes.front().more.empty()) notes.clear();
  if (conditions.slowed_by_counters) notes.push_back(make_note("slowed_by_counters"));
  if (conditions.left_processes_running) notes.push_back(make_note("left_processes"));
  if (conditions.orphans_cpu_s > 0) {
    notes.push_back(make_note("orphans_time", conditions.orphans_cpu_s));
  }
  return notes;
}

}  // namespace callsift

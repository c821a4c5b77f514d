#include "profiler/runs/counters.hpp"

#include <fmt/format.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstring>

#include "profiler/os/kernel_files.hpp"
#include "profiler/os/proc_files.hpp"

namespace callsift {
namespace {
namespace fs = std::filesystem;

// Counts on different kinds of core start and stop a moment apart at each migration.
constexpr double kWholeShareOnHybrid = 0.995;

/// A hybrid CPU has a PMU for each kind of core, and a hardware event that names none counts on the
/// P-cores only. Elsewhere, the result is the one type 0, which leaves the choice to the kernel.
std::vector<std::uint64_t> pmu_types(const CounterEvent& event, const fs::path& root) {
  if (event.type != PERF_TYPE_HARDWARE) return {0};
  std::vector<std::uint64_t> types;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(root / "sys/bus/event_source/devices", error)) {
    const fs::path& pmu = entry.path();
    // The list is empty while all cores of the kind are offline.
    if (pmu.filename().string().starts_with("cpu_") && !kernel_text(pmu / "cpus").empty()) {
      types.push_back(std::strtoull(kernel_text(pmu / "type").c_str(), nullptr, 10));
    }
  }
  if (types.empty()) return {0};
  return types;
}

perf_event_attr attributes_of(const CounterEvent& event, std::uint64_t pmu_type, bool with_kernel) {
  constexpr int kPmuTypeShift = 32;  // PERF_PMU_TYPE_SHIFT, which headers before Linux 5.13 lack
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = event.type;
  attributes.config = event.config | pmu_type << kPmuTypeShift;
  attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  attributes.disabled = 1;
  attributes.inherit = 1;
  attributes.enable_on_exec = 1;
  attributes.exclude_kernel = !with_kernel;
  attributes.exclude_hv = !with_kernel;
  return attributes;
}

std::string reason_for(int error, const CounterEvent& event) {
  if (error == ENOENT || error == ENODEV || error == EOPNOTSUPP) {
    return "the CPU offers no such counter; a virtual machine needs its PMU turned on";
  }
  if (error != EACCES && error != EPERM && error != ENOSYS) {
    return fmt::format("perf_event_open failed: {}", std::strerror(error));
  }
  const std::string level = kernel_text("/proc/sys/kernel/perf_event_paranoid");
  const int needed = event.only_in_kernel ? 1 : 2;
  if (error == EACCES && std::atoi(level.c_str()) > needed) {
    return fmt::format("kernel.perf_event_paranoid is {}, and would have to be {} or less", level,
                       needed);
  }
  return "perf_event_open is forbidden or missing here; in a container, add CAP_PERFMON";
}

/// Without privileges the counter is closed to us, but the scheduler's own count is not.
CounterReading read_migrations(const Counter& counter, pid_t pid) {
  CounterReading reading = counter.read();
  if (reading.value) return reading;
  reading.value = kernel_number(process_folder(pid) + "/sched", "se.nr_migrations");
  if (reading.value) reading.remark.insert(0, "of the first thread only, since ");
  return reading;
}

}  // namespace

Descriptor open_perf_event(perf_event_attr attributes) {
  return Descriptor(static_cast<int>(
      ::syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC)));
}

CounterReading scale_count(std::span<const RawCount> parts) {
  RawCount all;
  for (const RawCount& part : parts) {
    all = {all.count + part.count, std::max(all.enabled_ns, part.enabled_ns),
           all.running_ns + part.running_ns};
  }
  if (all.running_ns == 0) return {std::nullopt, "other events held the hardware throughout"};
  const auto count = static_cast<double>(all.count);
  const double share = static_cast<double>(all.running_ns) / static_cast<double>(all.enabled_ns);
  if (share >= (parts.size() > 1 ? kWholeShareOnHybrid : 1)) return {count, ""};
  return {count / share, "took turns with other events, and is scaled up"};
}

Counter::Counter(const CounterEvent& event, const fs::path& root,
                 const std::function<Descriptor(perf_event_attr)>& open) {
  for (const std::uint64_t pmu_type : pmu_types(event, root)) {
    Descriptor part = open(attributes_of(event, pmu_type, true));
    int error = errno;
    if (!part && error == EACCES && !event.only_in_kernel) {
      part = open(attributes_of(event, pmu_type, false));
      error = errno;
      remark_ = "user code only, since kernel.perf_event_paranoid is above 1";
    }
    if (!part) {
      // A count from only some of the cores would pass for the whole.
      events_.clear();
      remark_ = reason_for(error, event);
      return;
    }
    events_.push_back(std::move(part));
  }
}

CounterReading Counter::read() const {
  if (!counts()) return {std::nullopt, remark_};
  std::vector<RawCount> parts;
  for (const Descriptor& event : events_) {
    RawCount& part = parts.emplace_back();
    if (::read(event.get(), &part, sizeof part) < 0) throw_errno("cannot read a counter");
  }
  CounterReading reading = scale_count(parts);
  if (reading.value && !remark_.empty()) {
    reading.remark += (reading.remark.empty() ? "" : "; ") + remark_;
  }
  return reading;
}

RunCounters::RunCounters(std::span<const CounterEvent> events, bool counts_migrations,
                         bool would_slow) {
  const auto counter_of = [would_slow](const CounterEvent& event) {
    if (!would_slow) return Counter(event);
    return Counter(
        "the program switches so often that counting would slow it; give --counters to count "
        "anyway");
  };
  for (const CounterEvent& event : events) counters_.push_back(counter_of(event));
  if (counts_migrations) migrations_ = counter_of(kMigrationEvent);
}

void RunCounters::read(pid_t program, RunUsage& usage) const {
  if (migrations_) usage.migrations = read_migrations(*migrations_, program);
  for (const Counter& counter : counters_) usage.counters.push_back(counter.read());
  usage.was_counted =
      (migrations_ && migrations_->counts()) || std::ranges::any_of(counters_, &Counter::counts);
}

}  // namespace callsift

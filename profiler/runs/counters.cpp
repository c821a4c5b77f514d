#include "profiler/runs/counters.hpp"

#include <fmt/format.h>
#include <sys/syscall.h>

#include <cstring>

#include "profiler/runs/kernel_files.hpp"

namespace callsift {
namespace {

Descriptor open_event(const CounterEvent& event, bool with_kernel) {
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = event.type;
  attributes.config = event.config;
  attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  attributes.disabled = 1;
  attributes.inherit = 1;
  attributes.enable_on_exec = 1;
  attributes.exclude_kernel = !with_kernel;
  attributes.exclude_hv = !with_kernel;
  return Descriptor(static_cast<int>(
      ::syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC)));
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

}  // namespace

CounterReading scale_count(const RawCount& raw) {
  if (raw.running_ns == 0) return {std::nullopt, "other events held the hardware throughout"};
  const double share = static_cast<double>(raw.running_ns) / static_cast<double>(raw.enabled_ns);
  return {static_cast<double>(raw.count) / share,
          raw.running_ns < raw.enabled_ns ? "took turns with other events, and is scaled up" : ""};
}

Counter::Counter(const CounterEvent& event) : event_(open_event(event, true)) {
  int error = errno;
  if (!event_ && error == EACCES && !event.only_in_kernel) {
    event_ = open_event(event, false);
    error = errno;
    remark_ = "user code only, since kernel.perf_event_paranoid is above 1";
  }
  if (!event_) remark_ = reason_for(error, event);
}

CounterReading Counter::read() const {
  if (!event_) return {std::nullopt, remark_};
  RawCount raw;
  if (::read(event_.get(), &raw, sizeof raw) < 0) throw_errno("cannot read a counter");
  CounterReading reading = scale_count(raw);
  if (reading.value && !remark_.empty()) {
    reading.remark += (reading.remark.empty() ? "" : "; ") + remark_;
  }
  return reading;
}

}  // namespace callsift

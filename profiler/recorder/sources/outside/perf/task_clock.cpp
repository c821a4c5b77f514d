#include "profiler/recorder/sources/outside/perf/task_clock.hpp"

#include <sys/ioctl.h>

#include <cerrno>

#include "profiler/os/descriptor_budget.hpp"
#include "profiler/recorder/x86_64/perf_registers.hpp"

namespace callsift {
namespace {

Descriptor open_or_throw(const perf_event_attr& event, pid_t tid, int cpu, Worth worth) {
  Descriptor opened = open_perf_event(event, tid, cpu);
  if (!opened) throw_errno("perf_event_open");
  if (can_keep(opened, worth)) return opened;
  throw std::system_error(EMFILE, std::generic_category(), "perf_event_open");
}

perf_event_attr sampling_event(const ClockPlan& plan, TaskClock::Role role) {
  perf_event_attr event = plain_perf_event(PERF_COUNT_SW_TASK_CLOCK);
  event.sample_period = plan.period_ns;
  event.sample_type = perf_sample_type(plan.copy_size != 0);
  event.sample_regs_user = kPerfRegisterMask;
  event.sample_stack_user = plan.copy_size;
  event.inherit = role.purpose != TaskClock::Purpose::stand_in;
  event.sample_id_all = 1;
  // For Go, which any process may become: its callers may lie on a stack other than the one copied.
  event.exclude_callchain_user = plan.copy_size == 0;
  event.exclude_callchain_kernel = !plan.has_kernel_frames;
  event.exclude_kernel = !plan.samples_kernel;
  event.disabled = event.enable_on_exec = role.awaits_exec;
  event.mmap = event.mmap2 = event.comm = event.comm_exec = event.task = role.is_usual();
  event.context_switch = role.purpose == TaskClock::Purpose::young;
  return event;
}

}  // namespace

TaskClock::TaskClock(const PerfRings& rings, pid_t tid, const ClockPlan& plan, Role role) {
  const Worth worth =
      role.purpose == Purpose::stand_in ? Worth::saves_time : Worth::watches_process;
  if (role.purpose == Purpose::young)
    against_swaps_ = open_or_throw(plain_perf_event(PERF_COUNT_SW_DUMMY), tid, -1, worth);
  // An event that is inherited can have a ring only if it keeps to one CPU.
  const perf_event_attr event = sampling_event(plan, role);
  for (const PerfRings::Ring& ring : rings.rings()) {
    const int opened = events_.emplace_back(open_or_throw(event, tid, ring.cpu, worth)).get();
    if (ioctl(opened, PERF_EVENT_IOC_SET_OUTPUT, ring.owner.get()) != 0 ||
        ioctl(opened, PERF_EVENT_IOC_ID, &event_ids_.emplace_back()) != 0) {
      throw_errno("a perf event cannot be given its ring");
    }
  }
}

void TaskClock::set_period(std::uint64_t period_ns) const {
  for (std::size_t ring = 0; ring < events_.size(); ++ring) set_period(period_ns, ring);
}

bool TaskClock::set_period(std::uint64_t period_ns, std::size_t ring) const {
  return ioctl(events_.at(ring).get(), PERF_EVENT_IOC_PERIOD, &period_ns) == 0;
}

std::uint64_t TaskClock::cpu_ns() const {
  std::uint64_t sum = 0;
  for (const Descriptor& event : events_) {
    if (std::uint64_t count = 0; read(event.get(), &count, sizeof count) > 0) sum += count;
  }
  return sum;
}

bool TaskClock::is_deserted() const {
  pollfd event{events_.front().get(), 0};
  return poll(&event, 1, 0) > 0 && (event.revents & POLLHUP) != 0;
}

}  // namespace callsift

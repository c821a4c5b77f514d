#include "profiler/recorder/sources/pacing.hpp"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace callsift {
namespace {

// The first version of the kernel's `sched_attr`, whose header clashes with <sched.h>.
struct SchedulerAttributes {
  std::uint32_t size = sizeof(SchedulerAttributes);
  std::uint32_t policy = 0;
  std::uint64_t flags = 0;
  std::int32_t nice = 0;
  std::uint32_t priority = 0;
  std::uint64_t runtime_ns = 0;
  std::uint64_t deadline_ns = 0;
  std::uint64_t period_ns = 0;
};

}  // namespace

void ask_for_punctual_wakes() {
  prctl(PR_SET_TIMERSLACK, 1);
  // From Linux 6.12, a shorter slice gives an earlier turn, and no greater share of the CPU.
  constexpr std::uint64_t kShortSliceNs = 300'000;
  SchedulerAttributes own;
  if (syscall(SYS_sched_getattr, 0, &own, sizeof own, 0) != 0 || own.policy != SCHED_OTHER) return;
  own.runtime_ns = kShortSliceNs;
  syscall(SYS_sched_setattr, 0, &own, 0);
}

}  // namespace callsift

#include "profiler/agent/wrappers/confinement.hpp"

#include <linux/prctl.h>
#include <linux/seccomp.h>
#include <sys/mman.h>

#include <cerrno>

#include "profiler/agent/libc/next.hpp"
#include "profiler/agent/own_memory.hpp"
#include "profiler/agent/process_life.hpp"
#include "profiler/agent/seccomp_filter.hpp"
#include "profiler/agent/signal/gate.hpp"
#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal_claim.hpp"
#include "profiler/agent/thread_pool.hpp"
#include "profiler/agent/wrappers/mappings.hpp"

CALLSIFT_NEXT(mlockall);
CALLSIFT_NEXT(prctl);

namespace callsift::agent {
namespace {

using Word = std::uint64_t;

// Libraries pass a null filter to see whether the kernel knows of filters at all.
void before_filter(Word address) {
  const auto* program = reinterpret_cast<const sock_fprog*>(address);
  if (program == nullptr || program->filter == nullptr) return;
  if (process.kernel_may_copy.exchange(false) && owns_this_memory()) await_running_samples();
  if (punishes_perf_clocks({program->filter, program->len})) {
    process.filter_forbids_perf = true;
    const SignalsHeld held;
    if (owns_this_memory() && enter_gate()) leave_gate();  // a clock may be half open
  }
  if (punishes_the_agent({program->filter, program->len})) leave_confined_process();
}

void change_raw_action(int signal, const KernelAction* wanted, KernelAction* before) {
  struct sigaction action {};
  if (wanted != nullptr) {
    action.sa_handler = wanted->handler;
    action.sa_flags = static_cast<int>(wanted->flags);
    action.sa_restorer = wanted->restorer;
    mask_in(action.sa_mask) = wanted->mask;
  }
  change_program_action(signal, wanted != nullptr ? &action : nullptr, &action);
  if (before == nullptr) return;
  *before = {action.sa_handler, static_cast<unsigned>(action.sa_flags), action.sa_restorer,
             mask_in(action.sa_mask)};
}

}  // namespace

bool intercept_system_call(Word number, Word a, Word b, Word c) {
  // These arguments are 32 bits wide, and a variadic call leaves the upper halves undefined.
  const auto first = static_cast<int>(a);
  const auto second = static_cast<unsigned>(b);
  if (number == SYS_rt_sigaction && is_claimed(first)) {
    change_raw_action(first, reinterpret_cast<KernelAction*>(b),
                      reinterpret_cast<KernelAction*>(c));
    return true;
  }
  if (changes_a_mapping(number)) before_mapping_changes(a, b);
  if (number == __NR_seccomp) {
    if (first == SECCOMP_SET_MODE_STRICT && second == 0) leave_confined_process();
    if (first == SECCOMP_SET_MODE_FILTER) before_filter(c);
  } else if (number == SYS_prctl && first == PR_SET_SECCOMP) {
    if (second == SECCOMP_MODE_STRICT) leave_confined_process();
    if (second == SECCOMP_MODE_FILTER) before_filter(c);
  }
  return false;
}

CALLSIFT_EXPORT int wrap_prctl(Word, Word, Word, Word, Word) asm("prctl");
int wrap_prctl(Word option, Word a, Word b, Word c, Word d) {
  intercept_system_call(SYS_prctl, option, a, b);
  return next_prctl.get<decltype(wrap_prctl)>()(option, a, b, c, d);
}

CALLSIFT_EXPORT int mlockall(int flags) noexcept {
  if (shared_header() == nullptr || process.is_confined) return CALLSIFT_CALL_NEXT(mlockall)(flags);
  const long error = lock_program_memory(flags);
  if (error == 0) return 0;
  errno = static_cast<int>(-error);
  return -1;
}

}  // namespace callsift::agent

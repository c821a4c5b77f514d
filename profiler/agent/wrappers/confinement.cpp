#include "profiler/agent/wrappers/confinement.hpp"

#include <linux/prctl.h>
#include <linux/seccomp.h>
#include <sys/mman.h>

#include <cerrno>

#include "profiler/agent/libc/next.hpp"
#include "profiler/agent/process_life.hpp"
#include "profiler/agent/program_handlers.hpp"
#include "profiler/agent/seccomp_filter.hpp"
#include "profiler/agent/signal/handler_lock.hpp"
#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal_claim.hpp"
#include "profiler/agent/signal_stack.hpp"
#include "profiler/agent/sparse_memory.hpp"
#include "profiler/agent/threads/thread_pool.hpp"
#include "profiler/agent/wrappers/mappings.hpp"
#include "profiler/agent/x86_64/process_modes.hpp"

CALLSIFT_NEXT(mlockall);
CALLSIFT_NEXT(prctl);

namespace callsift::agent {
namespace {

using Word = std::uint64_t;

constexpr int kSetDispatch = 59;  // PR_SET_SYSCALL_USER_DISPATCH, from Linux 5.11

// Libraries pass a null filter to see whether the kernel knows of filters at all.
void before_filter(Word address) {
  const auto* program = reinterpret_cast<const sock_fprog*>(address);
  ProgramMemory memory;
  if (!memory.can_read(program, sizeof *program) ||
      !memory.can_read(program->filter, program->len * sizeof(sock_filter))) {
    return;
  }
  if (process.kernel_may_copy.exchange(false) && owns_this_memory()) await_running_samples();
  if (is_fatal_to_perf_clocks({program->filter, program->len})) {
    process.may_not_open_clocks = true;
    const SignalsHeld held;
    if (owns_this_memory() && take_handler_lock()) {
      release_handler_lock();  // a clock may be half open
    }
  }
  if (is_fatal_to_questions({program->filter, program->len})) {
    process.sampling.may_ask_more = false;
  }
  if (is_fatal_to_agent({program->filter, program->len})) leave_confined_process();
}

// Every system call of ours, even the return from a handler, could then raise SIGSYS.
void before_dispatch(Word mode) {
  if (mode != 0 && !process.is_confined && system_call(SYS_prctl, kSetDispatch, 0) == 0) {
    leave_confined_process();
  }
}

long change_raw_action(int signal, Word wanted_at, KernelAction* before) {
  KernelAction wanted{};
  if (wanted_at != 0 && !ProgramMemory().read(wanted_at, wanted)) return -EFAULT;
  KernelAction old{};
  if (is_claimed(signal)) {
    struct sigaction action = with(wanted, {});
    change_program_action(signal, wanted_at != 0 ? &action : nullptr, &action);
    old = for_kernel(action);
  } else {
    ActionChange change(signal);
    if (wanted_at != 0) wanted = change.translate(wanted);
    const long error = system_call(SYS_rt_sigaction, signal, wanted_at != 0 ? &wanted : nullptr,
                                   &old, sizeof(SignalMask));
    if (error != 0) return error;
    if (wanted_at != 0) change.commit();
    old = change.as_asked_for(old);
  }
  if (before == nullptr) return 0;
  if (!can_overwrite(before, sizeof old)) return -EFAULT;
  *before = old;
  return 0;
}

}  // namespace

std::optional<long> intercept_system_call(Word number, const Word (&arguments)[6]) {
  const auto [a, b, c, d, e, f] = arguments;
  // These arguments are 32 bits wide, and a variadic call leaves the upper halves undefined.
  const auto first = static_cast<int>(a);
  const auto second = static_cast<unsigned>(b);
  if (number == SYS_rt_sigaction && first > 0 && first < NSIG &&
      static_cast<unsigned>(d) == sizeof(SignalMask)) {
    return as_libc_returns(change_raw_action(first, b, reinterpret_cast<KernelAction*>(c)));
  }
  if (number == SYS_sigaltstack) {
    return as_libc_returns(
        change_program_signal_stack(reinterpret_cast<stack_t*>(a), reinterpret_cast<stack_t*>(b)));
  }
  if (number == ring::kEnter) return as_libc_returns(enter_ring(arguments));
  if (number == SYS_arch_prctl) before_arch_prctl(first);
  if (number == __NR_pkey_mprotect) modes_in_use.protection_keys = true;
  if (changes_a_mapping(number)) before_mapping_changes(a, b);
  if (number == __NR_seccomp) {
    if (first == SECCOMP_SET_MODE_STRICT && second == 0) leave_confined_process();
    if (first == SECCOMP_SET_MODE_FILTER) before_filter(c);
  }
  if (number != SYS_prctl) return {};
  if (first == PR_SET_TSC) return as_libc_returns(set_counter_mode(second));
  if (first == kRestoreTimerNumbers && second == 1 && static_cast<unsigned>(c | d | e) == 0) {
    return as_libc_returns(let_program_number_timers());
  }
  if (first == kSetDispatch) before_dispatch(second);
  if (first == PR_SET_SECCOMP && second == SECCOMP_MODE_STRICT) leave_confined_process();
  if (first == PR_SET_SECCOMP && second == SECCOMP_MODE_FILTER) before_filter(c);
  return {};
}

CALLSIFT_EXPORT int wrap_prctl(Word, Word, Word, Word, Word) asm("prctl");
int wrap_prctl(Word option, Word a, Word b, Word c, Word d) {
  if (const auto result = intercept_system_call(SYS_prctl, {option, a, b, c, d})) {
    return static_cast<int>(*result);
  }
  return next_prctl.get<decltype(wrap_prctl)>()(option, a, b, c, d);
}

CALLSIFT_EXPORT int mlockall(int flags) noexcept {
  if (shared_header() == nullptr || process.is_confined) return CALLSIFT_CALL_NEXT(mlockall)(flags);
  return static_cast<int>(as_libc_returns(lock_program_memory(flags)));
}

}  // namespace callsift::agent

// Shows the program the handlers, masks and alternate stacks that it set up, and none of ours.
#include <setjmp.h>
#include <signal.h>
#include <sys/signalfd.h>

#include <algorithm>
#include <cerrno>

#include "profiler/agent/libc/next.hpp"
#include "profiler/agent/program_handlers.hpp"
#include "profiler/agent/regions/program_interface.hpp"
#include "profiler/agent/signal/handler.hpp"
#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/program_memory.hpp"
#include "profiler/agent/signal/program_signals.hpp"
#include "profiler/agent/signal_claim.hpp"
#include "profiler/agent/signal_stack.hpp"
#include "profiler/agent/wrappers/confinement.hpp"

CALLSIFT_NEXT(__longjmp_chk);
CALLSIFT_NEXT(__sysv_signal);
CALLSIFT_NEXT(pthread_sigmask);
CALLSIFT_NEXT(raise);
CALLSIFT_NEXT(sigaction);
CALLSIFT_NEXT(siglongjmp);
CALLSIFT_NEXT(signal);
CALLSIFT_NEXT(signalfd);
CALLSIFT_NEXT(sigprocmask);
CALLSIFT_NEXT(sigset);
CALLSIFT_NEXT(sigsuspend);
CALLSIFT_NEXT(sigtimedwait);

namespace callsift::agent {
namespace {

// As happened to ours, libc adds its restorer, and Linux from 5.11 drops SA_INTERRUPT.
struct sigaction as_installed(int signal, struct sigaction action) {
  constexpr int kHasRestorer = 0x04000000;
  KernelAction ours{};
  system_call(SYS_rt_sigaction, signal, 0, &ours, sizeof(SignalMask));
  action.sa_flags = (action.sa_flags & static_cast<int>(ours.flags | ~SA_INTERRUPT)) | kHasRestorer;
  action.sa_restorer = ours.restorer;
  return action;
}

sighandler_t set_handler(NextFunction& next, int signal, sighandler_t handler, unsigned flags) {
  if (!is_claimed(signal) || handler == SIG_ERR) {
    const auto set = next.get<decltype(::signal)>();
    if (signal <= 0 || signal >= NSIG) return set(signal, handler);
    ActionChange change(signal);
    const sighandler_t before = set(signal, change.translate({.handler = handler}).handler);
    if (before == SIG_ERR) return before;
    if (handler != SIG_HOLD) change.commit();
    return change.as_asked_for({.handler = before}).handler;
  }
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = static_cast<int>(flags);
  if (&next == &next_signal) mask_in(action.sa_mask) = mask_of(signal);
  action = as_installed(signal, action);
  change_program_action(signal, handler == SIG_HOLD ? nullptr : &action, &action);
  return action.sa_handler;
}

// Ours can be pending only if a raw system call has blocked them, or one of the program's is held.
void take_back_claimed_signals() {
  if (process.claimed_signals == 0) return;
  unblock_claimed_signals(believed_blocked(change_real_mask(SIG_BLOCK, 0)));
}

}  // namespace

CALLSIFT_EXPORT int sigaction(int signal, const struct sigaction* wanted,
                              struct sigaction* before) noexcept {
  struct sigaction given {};
  if (is_claimed(signal)) {
    if (wanted != nullptr) given = as_installed(signal, *wanted);
    change_program_action(signal, wanted != nullptr ? &given : nullptr, before);
    return 0;
  }
  if (signal <= 0 || signal >= NSIG) return CALLSIFT_CALL_NEXT(sigaction)(signal, wanted, before);
  ActionChange change(signal);
  if (wanted != nullptr) given = with(change.translate(for_kernel(*wanted)), *wanted);
  const int result =
      CALLSIFT_CALL_NEXT(sigaction)(signal, wanted != nullptr ? &given : nullptr, before);
  if (result != 0) return result;
  if (before != nullptr) *before = with(change.as_asked_for(for_kernel(*before)), *before);
  if (wanted != nullptr) change.commit();
  return 0;
}

CALLSIFT_EXPORT sighandler_t signal(int signal, sighandler_t handler) noexcept {
  return set_handler(next_signal, signal, handler, SA_RESTART);
}

CALLSIFT_EXPORT sighandler_t __sysv_signal(int signal, sighandler_t handler) noexcept {
  // How callsift.h finds us in a program that has no `dlsym`.
  if (signal == CALLSIFT_KNOCK_V1_) {
    return reinterpret_cast<sighandler_t>(reinterpret_cast<void (*)()>(callsift_connect_v1));
  }
  return set_handler(next___sysv_signal, signal, handler, SA_RESETHAND | SA_NODEFER | SA_INTERRUPT);
}

CALLSIFT_EXPORT sighandler_t sigset(int signal, sighandler_t handler) noexcept {
  const sighandler_t before = set_handler(next_sigset, signal, handler, 0);
  if (!is_claimed(signal) || handler == SIG_ERR) return before;
  sigset_t itself{};
  sigset_t mask{};
  mask_in(itself) = mask_of(signal);
  sigprocmask(handler == SIG_HOLD ? SIG_BLOCK : SIG_UNBLOCK, &itself, &mask);
  return (mask_in(mask) & mask_of(signal)) != 0 ? SIG_HOLD : before;
}

CALLSIFT_EXPORT sighandler_t bsd_signal(int number, sighandler_t handler) noexcept {
  return signal(number, handler);
}

CALLSIFT_EXPORT sighandler_t ssignal(int number, sighandler_t handler) noexcept {
  return signal(number, handler);
}

CALLSIFT_EXPORT int __sigaction(int number, const struct sigaction* wanted,
                                struct sigaction* before) noexcept {
  return sigaction(number, wanted, before);
}

CALLSIFT_EXPORT sighandler_t sysv_signal(int number, sighandler_t handler) noexcept {
  return __sysv_signal(number, handler);
}

CALLSIFT_EXPORT int sigignore(int number) noexcept {
  struct sigaction action {};
  action.sa_handler = SIG_IGN;
  return sigaction(number, &action, nullptr);
}

// While one of the perf clock's is pending, the kernel would drop the program's as a repeat. From
// glibc 2.24 to 2.33, `raise` itself blocks all signals first.
CALLSIFT_EXPORT int raise(int signal) noexcept {
  if (signal != perf_signal() || !is_claimed(signal) || process.is_confined) {
    return CALLSIFT_CALL_NEXT(raise)(signal);
  }
  if ((change_real_mask(SIG_BLOCK, 0) & mask_of(signal)) != 0) stop_using_for_perf_clock(signal);
  system_call(SYS_tgkill, system_call(SYS_getpid), system_call(SYS_gettid), signal);
  return 0;
}

CALLSIFT_EXPORT int sigprocmask(int how, const sigset_t* wanted, sigset_t* before) noexcept {
  return change_program_mask(CALLSIFT_CALL_NEXT(sigprocmask), how, wanted, before);
}

CALLSIFT_EXPORT int pthread_sigmask(int how, const sigset_t* wanted, sigset_t* before) noexcept {
  return change_program_mask(CALLSIFT_CALL_NEXT(pthread_sigmask), how, wanted, before);
}

CALLSIFT_EXPORT int sigaltstack(const stack_t* wanted, stack_t* before) noexcept {
  return static_cast<int>(as_libc_returns(change_program_signal_stack(wanted, before)));
}

// With _FORTIFY_SOURCE, a jump to a lower address aborts unless the kernel says that it leaves the
// alternate stack.
CALLSIFT_EXPORT void __longjmp_chk(sigjmp_buf target, int value) {
  NextFunction& jump = is_on_program_signal_stack() ? next_siglongjmp : next___longjmp_chk;
  jump.get<decltype(__longjmp_chk)>()(target, value);
}

CALLSIFT_EXPORT int sigsuspend(const sigset_t* wanted) {
  if (!ProgramMemory().can_read(wanted, sizeof(SignalMask))) {
    return CALLSIFT_CALL_NEXT(sigsuspend)(wanted);
  }
  return suspend_program(CALLSIFT_CALL_NEXT(sigsuspend), wanted);
}

CALLSIFT_EXPORT int sigtimedwait(const sigset_t* wanted, siginfo_t* info, const timespec* timeout) {
  siginfo_t taken;
  int signal = 0;
  do {
    signal = CALLSIFT_CALL_NEXT(sigtimedwait)(wanted, &taken, timeout);
  } while (is_claimed(signal) && is_ours(taken));
  if (is_claimed(signal)) take_back_claimed_signals();
  if (signal <= 0 || info == nullptr) return signal;
  if (!can_overwrite(info, sizeof *info)) {
    errno = EFAULT;
    return -1;
  }
  *info = taken;
  return signal;
}

CALLSIFT_EXPORT int sigwaitinfo(const sigset_t* wanted, siginfo_t* info) {
  return sigtimedwait(wanted, info, nullptr);
}

CALLSIFT_EXPORT int sigwait(const sigset_t* wanted, int* signal) {
  int taken = 0;
  do {
    taken = sigtimedwait(wanted, nullptr, nullptr);
  } while (taken < 0 && errno == EINTR);
  if (taken < 0) return errno;
  *signal = taken;
  return 0;
}

CALLSIFT_EXPORT int signalfd(int descriptor, const sigset_t* wanted, int flags) noexcept {
  take_back_claimed_signals();
  const int result = CALLSIFT_CALL_NEXT(signalfd)(descriptor, wanted, flags);
  if (result >= 0 &&
      (mask_in(*wanted) & process.claimed_signals & mask_of(std::max(tick_signal(), 1))) != 0) {
    process.signalfd_reads_ticks = true;
  }
  return result;
}

}  // namespace callsift::agent

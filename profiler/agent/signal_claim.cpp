#include "profiler/agent/signal_claim.hpp"

#include <cerrno>

#include "profiler/agent/libc/symbols.hpp"
#include "profiler/agent/signal/handler.hpp"
#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/program_signals.hpp"

namespace callsift::agent {
namespace {

// The kernel drops the first two from every mask, and glibc the others from a thread's.
constexpr SignalMask kUnblockable = mask_of(SIGKILL) | mask_of(SIGSTOP);
constexpr SignalMask kNeverBlocked = kUnblockable | mask_of(32) | mask_of(33);

constinit decltype(&::sigaction) libc_sigaction = nullptr;

bool has_handler(int signal) { return is_function(program_action(signal).sa_handler); }

void install_handler(int signal) {
  // Ours never interrupt a call, so the flag is free to follow the program's own handler.
  const int restart =
      has_handler(signal) ? program_action(signal).sa_flags & SA_RESTART : SA_RESTART;
  struct sigaction action {};
  action.sa_sigaction = handle_signal;
  // SA_INTERRUPT does nothing. Reading it back shows whether this kernel keeps the flag.
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_INTERRUPT | restart;
  mask_in(action.sa_mask) = kAllSignals;
  libc_sigaction(signal, &action, nullptr);
}

void believe(SignalMask blocked, SignalMask real_mask) {
  this_thread.believed_blocked = blocked;
  this_thread.blocked_in_suspension = 0;
  this_thread.blocked_alongside = real_mask & ~process.claimed_signals & ~kNeverBlocked;
  if (blocks_all(real_mask)) this_thread.open_among_all = process.claimed_signals & ~blocked;
}

// Threads in user space are preempted by SIGVTALRM, and keep its place in the mask in contexts that
// we never see. So a program that handles it, and blocks it by name, really has it blocked.
SignalMask blocked_for_real(SignalMask wanted) {
  const bool is_its_own = is_claimed(SIGVTALRM) && has_handler(SIGVTALRM) && !blocks_all(wanted);
  return is_its_own && tick_signal() != SIGVTALRM ? wanted & mask_of(SIGVTALRM) : 0;
}

// One of the perf clock's would wait there, to swallow the program's or be sampled out of place. A
// saved context can block it again unseen, so no clock is opened from now on.
void give_up_perf_signal() {
  process.may_not_open_clocks = true;
  if (this_thread.state == nullptr || !this_thread.state->clock.is_open()) return;
  const SignalsHeld held;
  stop_using_for_perf_clock(perf_signal());
}

// Asks the kernel for the mask only while the timer is paused.
void resume_timer_if_unblocked() {
  if (this_thread.timer_paused && (change_real_mask(SIG_BLOCK, 0) & mask_of(tick_signal())) == 0) {
    resume_paused_timer();
  }
}

// A signal of it that stayed pending, or came later, would kill a program that we cannot enter.
bool stop_perf_clock_for_exec() {
  ThreadState* thread = this_thread.state;
  if (thread == nullptr || !thread->clock.is_open() || !owns_this_memory()) return false;
  const SignalMask real = change_real_mask(SIG_BLOCK, 0);
  if (((real | believed_blocked(real)) & mask_of(perf_signal())) == 0 &&
      process.sampling.perf_signal != protocol::PerfSignal::async_past_exec) {
    return false;  // the kernel ends that clock at `exec`
  }
  const SignalsHeld held;
  thread->clock.close();
  drop_our_pending_signal(perf_signal());
  return true;
}

}  // namespace

void claim_signal(int signal) {
  if (libc_sigaction == nullptr) libc_sigaction = CALLSIFT_LIBC(sigaction);
  libc_sigaction(signal, nullptr, &program_action(signal));
  install_handler(signal);
  process.claimed_signals |= mask_of(signal);
}

bool is_claimed(int signal) {
  return signal > 0 && signal <= 64 && (process.claimed_signals & mask_of(signal)) != 0;
}

void change_program_action(int signal, const struct sigaction* wanted, struct sigaction* before) {
  const SignalsHeld held;
  const struct sigaction old = program_action(signal);
  if (wanted != nullptr && !is_vfork_child()) {
    program_action(signal) = *wanted;
    mask_in(program_action(signal).sa_mask) &= ~kUnblockable;
    install_handler(signal);
  } else if (wanted != nullptr) {
    libc_sigaction(signal, wanted, nullptr);  // a vfork child has its own handlers, and no timer
  }
  if (before != nullptr) *before = old;
}

void unblock_claimed_signals(SignalMask inherited) {
  const SignalMask real = change_real_mask(SIG_BLOCK, 0);
  believe(inherited | (real & process.claimed_signals), real);
  if ((real & process.claimed_signals) != 0) change_real_mask(SIG_UNBLOCK, process.claimed_signals);
  resume_timer_if_unblocked();
}

int change_program_mask(MaskFunction* change, int how, const sigset_t* wanted, sigset_t* before) {
  const SignalMask claimed = process.claimed_signals;
  const SignalMask asked = wanted != nullptr ? mask_in(*wanted) : 0;
  if (this_thread.inside_agent || claimed == 0 ||
      ((asked & claimed) == 0 && this_thread.believed_blocked == 0 && !blocks_all(asked)) ||
      (how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK && wanted != nullptr)) {
    return change(how, wanted, before);
  }
  // The view must be right before the real mask changes, since that may deliver a signal.
  const SignalMask real = change_real_mask(SIG_BLOCK, 0);
  const SignalMask seen = real | believed_blocked(real);
  sigset_t filtered{};
  if (wanted != nullptr) {
    const SignalMask after = how == SIG_BLOCK     ? seen | asked
                             : how == SIG_UNBLOCK ? seen & ~asked
                                                  : asked;
    // A `vfork` child has no clock, so its mask can be real. The view is its parent's.
    const SignalMask only_believed = after & claimed & ~blocked_for_real(after);
    if (only_believed != (after & claimed)) give_up_perf_signal();
    const bool keeps_view = only_believed != this_thread.believed_blocked && is_vfork_child();
    if (!keeps_view) believe(only_believed, after);
    mask_in(filtered) = keeps_view ? after : after & ~only_believed;
  }
  const int result = change(SIG_SETMASK, wanted != nullptr ? &filtered : nullptr, before);
  if (wanted != nullptr) resume_timer_if_unblocked();
  if (result == 0 && before != nullptr) mask_in(*before) = seen;
  return result;
}

int suspend_program(SuspendFunction* suspend, const sigset_t* wanted) {
  const SignalMask claimed = process.claimed_signals;
  if (claimed == 0 || process.is_confined) return suspend(wanted);
  const PlainModes plain;
  // Blocked but for the call itself, ours can tell when it is they that have ended it.
  const SignalMask before = change_real_mask(SIG_BLOCK, claimed);
  sigset_t filtered = *wanted;
  // One of the program's that waits must stay blocked. One of ours that has just come must not, or
  // the handler would go unsampled.
  SignalMask may_be_held = before;
  SignalMask pending = 0;
  int result = 0;
  do {
    this_thread.blocked_in_suspension = mask_in(*wanted);
    this_thread.woken_for_nothing = false;
    system_call(SYS_rt_sigpending, &pending, sizeof pending);
    mask_in(filtered) = mask_in(*wanted) & (~claimed | (pending & may_be_held));
    may_be_held = claimed;
    result = suspend(&filtered);
  } while (this_thread.woken_for_nothing && errno == EINTR);
  this_thread.blocked_in_suspension = 0;
  change_real_mask(SIG_UNBLOCK, claimed & ~(before & ~this_thread.believed_blocked));
  resume_timer_if_unblocked();
  return result;
}

SignalsForExec::SignalsForExec(bool in_place)
    : stopped_perf_clock_(in_place && stop_perf_clock_for_exec()) {
  for (const int signal : {perf_signal(), tick_signal()}) {
    if (!is_claimed(signal) || program_action(signal).sa_handler != SIG_IGN) continue;
    // A `vfork` child may have installed something else by now.
    struct sigaction real {};
    libc_sigaction(signal, nullptr, &real);
    if (real.sa_sigaction != handle_signal) continue;
    libc_sigaction(signal, &program_action(signal), nullptr);
    ignored_ |= mask_of(signal);
  }
  if (this_thread.believed_blocked == 0) return;
  const SignalMask real = change_real_mask(SIG_BLOCK, 0);
  blocked_ = believed_blocked(real) & ~real;
  change_real_mask(SIG_BLOCK, blocked_);
}

SignalsForExec::~SignalsForExec() {
  for (; ignored_ != 0; ignored_ &= ignored_ - 1) install_handler(__builtin_ctzl(ignored_) + 1);
  if (blocked_ != 0) change_real_mask(SIG_UNBLOCK, blocked_);
  if (!stopped_perf_clock_) return;
  const SignalsHeld held;
  ThreadState& thread = *this_thread.state;
  thread.clock.reopen(thread.tid, thread.slot->handler_ns);
}

}  // namespace callsift::agent

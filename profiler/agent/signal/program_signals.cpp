#include "profiler/agent/signal/program_signals.hpp"

#include <utility>

#include "profiler/agent/signal/cpu_sampler.hpp"
#include "profiler/agent/signal/handler.hpp"
#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/thread_state.hpp"
#include "profiler/agent/signal/x86_64/handler_entry.hpp"
#include "profiler/agent/signal/x86_64/interrupted_call.hpp"

namespace callsift::agent {
namespace {

constinit struct sigaction tick_action {};
constinit struct sigaction perf_action {};

void send_to_this_thread(int signal, siginfo_t& info) {
  system_call(SYS_rt_tgsigqueueinfo, system_call(SYS_getpid), system_call(SYS_gettid), signal,
              &info);
}

void send_again(int signal, siginfo_t& info) {
  const long pid = system_call(SYS_getpid);
  if (info.si_code == SI_TKILL) {
    send_to_this_thread(signal, info);
  } else if (system_call(SYS_rt_sigqueueinfo, pid, signal, &info) != 0) {
    system_call(SYS_kill, pid, signal);
  }
}

// Returns whether it was running.
bool pause_timer() {
  ThreadState* thread = this_thread.state;
  if (thread == nullptr || shared_header() == nullptr || process.is_confined || thread->timer < 0) {
    return false;
  }
  run_timer(*thread, false);
  note_timer_paused(thread->cpu);
  return !std::exchange(this_thread.timer_paused, true);
}

bool take_queued(int signal, siginfo_t& info) {
  const SignalMask wanted = mask_of(signal);
  const timespec no_wait{};
  return system_call(SYS_rt_sigtimedwait, &wanted, &info, &no_wait, sizeof wanted) == signal;
}

// Really blocks the signal in this thread and sends it again. It then waits, or finds a thread that
// wants it, as the program expects.
void leave_pending(int signal, siginfo_t& info, ucontext_t& context) {
  mask_in(context.uc_sigmask) |= mask_of(signal);
  stop_using_for_perf_clock(signal);
  // A signalfd would read our ticks too, and older kernels keep one that came just before the
  // pause. What is taken out may be the program's, and cannot always be put back where it was. So
  // only the front of the queue is looked at, and only if a tick could be read from it.
  siginfo_t next{};
  const bool took_next = signal == tick_signal() && pause_timer() && process.signalfd_reads_ticks &&
                         this_thread.state->cpu.clocks.has_untaken() && take_queued(signal, next);
  send_again(signal, info);
  if (took_next && !is_ours(next)) send_again(signal, next);
}

void take_default_action(int signal, siginfo_t& info) {
  const KernelAction kernel_default_action{};
  system_call(SYS_rt_sigaction, signal, &kernel_default_action, 0, sizeof(SignalMask));
  send_to_this_thread(signal, info);
}

}  // namespace

struct sigaction& program_action(int signal) {
  return signal == tick_signal() ? tick_action : perf_action;
}

void drop_our_pending_signal(int signal) {
  siginfo_t info{};
  if (take_queued(signal, info) && !is_ours(info)) send_again(signal, info);
}

void stop_using_for_perf_clock(int signal) {
  if (signal == tick_signal() || this_thread.state == nullptr || !owns_this_memory()) return;
  this_thread.state->clock.close();
  drop_our_pending_signal(signal);
}

void resume_paused_timer() {
  if (!this_thread.timer_paused || this_thread.state == nullptr || !owns_this_memory()) return;
  this_thread.timer_paused = false;
  run_timer(*this_thread.state, true);
}

SignalMask believed_blocked(SignalMask real_mask) {
  // `siglongjmp`, `setcontext` and a handler's start and return change the mask behind our back. So
  // ours count as blocked where all others are, and as free once those blocked with them are free.
  if (blocks_all(real_mask)) return process.claimed_signals & ~this_thread.open_among_all;
  if (this_thread.believed_blocked == 0 || (this_thread.blocked_alongside & ~real_mask) == 0) {
    return this_thread.believed_blocked;
  }
  if (!is_vfork_child()) this_thread.believed_blocked = 0;
  return 0;
}

void note_empty_waking(const ucontext_t& context) {
  const SignalMask blocked = mask_in(context.uc_sigmask) | this_thread.blocked_in_suspension;
  this_thread.woken_for_nothing = process.is_confined || !next_handler(blocked);
}

void deliver_to_program(int signal, siginfo_t& info, ucontext_t& context) {
  const SignalMask real_mask = mask_in(context.uc_sigmask);
  const bool from_an_instruction = signal == SIGTRAP && info.si_code > 0;
  const bool let_in = was_let_in(signal, context);
  const SignalMask blocked =
      let_in ? this_thread.blocked_in_suspension : believed_blocked(real_mask);
  const bool is_blocked = (blocked & mask_of(signal)) != 0;
  if (signal == tick_signal() && !is_blocked && !let_in) resume_paused_timer();
  const struct sigaction action = program_action(signal);
  if (!from_an_instruction && (is_blocked || action.sa_handler == SIG_IGN)) {
    if (is_blocked) leave_pending(signal, info, context);
    if (let_in) note_empty_waking(context);
    return;
  }
  if (!is_function(action.sa_handler)) {
    mask_in(context.uc_sigmask) &= ~mask_of(signal);
    take_default_action(signal, info);
    return;
  }
  if ((action.sa_flags & SA_RESETHAND) != 0) program_action(signal).sa_handler = SIG_DFL;
  const SignalMask itself = (action.sa_flags & SA_NODEFER) != 0 ? 0 : mask_of(signal);
  const ProgramHandler handler{action.sa_sigaction, mask_in(action.sa_mask) | itself,
                               (action.sa_flags & SA_ONSTACK) != 0};
  if (enter_on_return(handler, signal, info, context)) return;
  prepare_call_in_place(handler, context);
  action.sa_sigaction(signal, &info, &context);
}

}  // namespace callsift::agent

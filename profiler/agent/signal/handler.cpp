#include "profiler/agent/signal/handler.hpp"

#include "profiler/agent/signal/cpu_sampler.hpp"
#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/program_signals.hpp"
#include "profiler/agent/signal/stack_capture.hpp"
#include "profiler/agent/signal/x86_64/interrupted_call.hpp"

namespace callsift::agent {
namespace {

// One made by a raw `clone` may share its creator's thread-local storage. It starts with no
// alternate stack, which spares the others the system call.
bool is_another_thread(const ThreadState& thread, const ucontext_t& context) {
  return context.uc_stack.ss_size == 0 && system_call(SYS_gettid) != thread.tid;
}

void mend_cut_wait(ThreadState& thread, int signal, ucontext_t& context) {
  const bool may_be_from_kernel = signal == tick_signal() && ticks_fall_in_kernel(thread);
  if (may_be_from_kernel && continue_ring_wait(context)) return keep_ticks_out_of_kernel(thread);
  if (may_be_from_kernel || was_let_in(signal, context)) repeat_masked_wait(signal, context);
}

void take_our_signal(int signal, siginfo_t& info, ucontext_t& interrupted) {
  ThreadState* thread = this_thread.state;
  if (thread == nullptr || process.is_confined || is_another_thread(*thread, interrupted)) return;
  if (current_mode() == protocol::Mode::finished) {
    this_thread.watched = nullptr;
    if (shared_header() == nullptr) return;
    run_timer(*thread, false);
    thread->clock.close();
    return;
  }
  const Interruption at{info, interrupted, this_thread.inside_agent};
  run_on_walk_stack(*thread, [&] {
    if (signal != tick_signal()) {
      on_perf_signal(*thread, at);
    } else {
      undo_restart_if_interrupted(*thread, interrupted);
      on_tick(*thread, at);
    }
    mend_cut_wait(*thread, signal, interrupted);
  });
}

[[gnu::noinline]] void take_signal(int signal, siginfo_t& info, ucontext_t& interrupted) {
  if (!is_ours(info)) return deliver_to_program(signal, info, interrupted);
  take_our_signal(signal, info, interrupted);
  // Last, since one of the program's may have come meanwhile.
  if (was_let_in(signal, interrupted)) note_empty_waking(interrupted);
}

// Under PR_TIMER_CREATE_RESTORE_IDS, the kernel gives a timer the number that it is handed.
// Otherwise it ignores that. Programs count theirs from 0.
constexpr int kFirstOwnTimer = 1 << 30;

int new_timer_for(const ThreadState& thread, clockid_t clock) {
  sigevent event = protocol::signal_for_thread(tick_signal(), thread.tid);
  event.sigev_value.sival_ptr = &process;
  int timer = kFirstOwnTimer + static_cast<int>(thread.tid);
  return system_call(SYS_timer_create, clock, &event, &timer) == 0 ? timer : -1;
}

clockid_t clock_for_ticks(const ThreadState& thread) {
  return static_cast<clockid_t>(ticks_fall_in_kernel(thread) ? CpuClock::exact
                                                             : CpuClock::user_ticks);
}

}  // namespace

bool is_ours(const siginfo_t& info) {
  if (info.si_signo != tick_signal()) return is_perf_signal(info);
  return info.si_code == SI_TIMER && info.si_value.sival_ptr == &process;
}

// qemu-user 7.2 starts a handler with its stack 8 bytes off the alignment that SSE needs.
[[gnu::force_align_arg_pointer]] void handle_signal(int signal, siginfo_t* info, void* context) {
  auto& interrupted = *static_cast<ucontext_t*>(context);
  const HandlerModes modes(interrupted);
  take_signal(signal, *info, interrupted);
}

bool create_timer(ThreadState& thread) {
  thread.timer = new_timer_for(thread, clock_for_ticks(thread));
  return thread.timer >= 0;
}

void renumber_timer(ThreadState& thread) {
  int old = __atomic_load_n(&thread.timer, __ATOMIC_SEQ_CST);
  if (old < 0 || old >= kFirstOwnTimer) return;
  const auto tid = static_cast<clockid_t>(thread.tid);
  const int timer = new_timer_for(thread, clock_for_ticks(thread) - 8 * tid);  // that thread's
  if (timer < 0) return;
  // The thread may be ending.
  if (!__atomic_compare_exchange_n(&thread.timer, &old, timer, false, __ATOMIC_SEQ_CST,
                                   __ATOMIC_SEQ_CST)) {
    system_call(SYS_timer_delete, timer);
    return;
  }
  const itimerspec stopped{};
  itimerspec before{};
  system_call(SYS_timer_settime, old, 0, &stopped, &before);
  system_call(SYS_timer_delete, old);
  if (before.it_interval.tv_nsec != 0) run_timer(thread, true);
}

void run_timer(const ThreadState& thread, bool running) {
  const itimerspec setting = running ? protocol::kOnEveryTick : itimerspec{};
  system_call(SYS_timer_settime, thread.timer, 0, &setting, 0);
}

void keep_ticks_out_of_kernel(ThreadState& thread) {
  thread.waits_in_a_ring = true;
  if (thread.timer < 0) return;
  report(protocol::Trouble::waits_in_a_ring);
  system_call(SYS_timer_delete, __atomic_exchange_n(&thread.timer, -1, __ATOMIC_SEQ_CST));
  if (create_timer(thread)) run_timer(thread, !this_thread.timer_paused);
}

}  // namespace callsift::agent

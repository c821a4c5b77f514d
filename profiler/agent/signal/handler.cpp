#include "profiler/agent/signal/handler.hpp"

#include "profiler/agent/signal/cpu_sampler.hpp"
#include "profiler/agent/signal/interrupted_call.hpp"
#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/program_signals.hpp"
#include "profiler/agent/signal/stack_capture.hpp"

namespace callsift::agent {
namespace {

// One made by a raw `clone` may share its creator's thread-local storage. It starts with no
// alternate stack, which spares the others the system call.
bool is_another_thread(const ThreadState& thread, const ucontext_t& context) {
  return context.uc_stack.ss_size == 0 && system_call(SYS_gettid) != thread.tid;
}

}  // namespace

bool is_ours(const siginfo_t& info) {
  if (info.si_signo == SIGTRAP) return is_perf_signal(info);
  return info.si_code == SI_TIMER && info.si_value.sival_ptr == &process;
}

// qemu-user 7.2 starts a handler with its stack 8 bytes off the alignment that SSE needs.
[[gnu::force_align_arg_pointer]] void handle_signal(int signal, siginfo_t* info, void* context) {
  auto& interrupted = *static_cast<ucontext_t*>(context);
  if (!is_ours(*info)) {
    deliver_to_program(signal, *info, interrupted);
    return;
  }
  if (was_let_in(signal, interrupted)) this_thread.woken_for_nothing = true;
  ThreadState* thread = this_thread.state;
  if (thread == nullptr || process.is_confined || is_another_thread(*thread, interrupted)) return;
  if (current_mode() == protocol::Mode::finished) {
    this_thread.watched = nullptr;
    if (shared_header() == nullptr) return;
    run_timer(*thread, false);
    thread->clock.close();
    return;
  }
  const Interruption at{*info, interrupted, this_thread.inside_agent};
  run_on_walk_stack(*thread, [&] {
    if (signal == SIGTRAP) {
      on_perf_signal(*thread, at);
    } else {
      undo_restart_if_interrupted(*thread, interrupted);
      on_tick(*thread, at);
    }
  });
}

bool create_timer(ThreadState& thread) {
  sigevent event =
      protocol::signal_for_thread(static_cast<int>(process.sampling.tick_signal), thread.tid);
  event.sigev_value.sival_ptr = &process;
  const bool counts_kernel_time = process.sampling.ticks == protocol::Ticks::everywhere;
  return system_call(SYS_timer_create, counts_kernel_time ? CpuClock::exact : CpuClock::user_ticks,
                     &event, &thread.timer) == 0;
}

void run_timer(const ThreadState& thread, bool running) {
  const itimerspec setting = running ? protocol::kOnEveryTick : itimerspec{};
  system_call(SYS_timer_settime, thread.timer, 0, &setting, 0);
}

}  // namespace callsift::agent

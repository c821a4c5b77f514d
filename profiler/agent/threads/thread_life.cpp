#include "profiler/agent/threads/thread_life.hpp"

#include <pthread.h>
#include <sys/prctl.h>

#include <algorithm>
#include <climits>

#include "profiler/agent/libc/next.hpp"
#include "profiler/agent/signal/agent_time.hpp"
#include "profiler/agent/signal/cpu_sampler.hpp"
#include "profiler/agent/signal/handler.hpp"
#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/resource_use.hpp"
#include "profiler/agent/signal/ring_writer.hpp"
#include "profiler/agent/signal_claim.hpp"
#include "profiler/agent/signal_stack.hpp"
#include "profiler/agent/unsampled_edges.hpp"
#include "profiler/agent/waits/batons.hpp"

extern "C" void* __libc_stack_end;

CALLSIFT_NEXT(pthread_key_create);
CALLSIFT_NEXT(pthread_setspecific);

namespace callsift::agent {
namespace {

using protocol::RecordType;

constinit pthread_key_t exit_key{};
constinit bool has_exit_key = false;

void await_own_exit() {
  if (has_exit_key) CALLSIFT_CALL_NEXT(pthread_setspecific)(exit_key, this_thread.owned);
}

void find_stack_bounds(PooledThread& thread) {
  if (thread.stack_size != 0) {
    // glibc keeps a thread's descriptor in the top page of its stack.
    thread.stack_top = pthread_self();
    thread.stack_bottom = thread.stack_top - thread.stack_size + 2 * protocol::kPageSize;
    return;
  }
  // The kernel maps nothing else within this distance of the first stack.
  constexpr rlim_t kStackGap = rlim_t{128} << 20;
  const rlim_t limit = soft_limit(RLIMIT_STACK);
  thread.stack_top = reinterpret_cast<std::uint64_t>(__libc_stack_end);
  thread.stack_bottom = thread.stack_top - std::min(limit, kStackGap);
}

std::uint64_t counter_or(std::uint64_t otherwise) {
  return may_read_counter() ? read_cycle_counter() : otherwise;
}

bool announce(PooledThread& thread, RecordType type, protocol::ThreadCounts counts) {
  protocol::ThreadRecord record{
      .counts = counts,
      .born_ns = thread.born_ns,
      .room_between_calls = thread.calls.count_room_until(counter_or(INT64_MAX)),
      .tid = static_cast<std::uint64_t>(thread.tid),
      .own_ns = thread.slot->handler_ns,
      .is_paused = shared_header()->regions.is_paused != 0,
      .has_timer = thread.timer >= 0,
      .has_perf_clock = thread.clock.is_open()};
  system_call(SYS_prctl, PR_GET_NAME, record.name.data());
  return write_record(*thread.slot, type, record);
}

void open_clocks(PooledThread& thread) {
  const AgentTime own(&thread);
  thread.timer = -1;
  // If there are no ticks at all, the recorder has said why.
  if (process.sampling.ticks != protocol::Ticks::nowhere &&
      !(has_signals_to_spare() && create_timer(thread))) {
    report(protocol::Trouble::thread_without_timer);
  }
  thread.handover.as_new_thread(thread.clock);
  thread.clock.await_first_period();
}

void start_sampling(PooledThread& thread) {
  thread.tid = system_call(SYS_gettid);
  thread.sent_depth = 0;
  open_clocks(thread);
  thread.cpu = {};
  thread.calls = {.counts = read_thread_counts(), .last_exit = counter_or(0)};
  thread.random.state = ((thread.calls.counts.time_ns + thread.tid) * 0x9e3779b97f4a7c15) | 1;
  thread.slot->call_id = 0;
  thread.slot->turn_began_at = 0;
  thread.slot->region_path = 0;
  thread.slot->membership.team = thread.sent_team = 0;
  if (!announce(thread, RecordType::thread_start, thread.calls.counts)) {
    report(protocol::Trouble::thread_without_slot);
    return stop_clocks(thread);
  }
  open_cpu_account(thread);
  if (thread.timer >= 0) run_timer(thread, true);
  thread.clock.begin(thread.slot->handler_ns);
  this_thread.state = &thread;
  this_thread.watched = process.sampling.switches && may_read_counter() ? &thread : nullptr;
  take_baton_of_creator(thread, thread.baton);
}

void on_thread_exit(void* value) {
  auto& thread = *static_cast<PooledThread*>(value);
  // Come last, so that the program's own destructors are sampled too.
  if (++thread.destructor_rounds < PTHREAD_DESTRUCTOR_ITERATIONS - 1) {
    return await_own_exit();
  }
  this_thread.owned = nullptr;
  if (process.is_confined) return;
  const InsideAgent inside;
  end_thread();
  // A child of a raw fork never got as far as resetting the pool.
  if (withdraw_signal_stack(thread) && shared_header() != nullptr && owns_this_memory())
    release_thread(thread);
}

}  // namespace

protocol::ThreadCounts read_thread_counts() {
  const rusage usage = usage_of(RUSAGE_THREAD);
  return {.time_ns = now_ns(),
          .cpu_ns = read_clock(CpuClock::exact),
          .voluntary_switches = static_cast<std::uint64_t>(usage.ru_nvcsw),
          .involuntary_switches = static_cast<std::uint64_t>(usage.ru_nivcsw)};
}

void stop_clocks(ThreadState& thread) {
  system_call(SYS_timer_delete, __atomic_exchange_n(&thread.timer, -1, __ATOMIC_SEQ_CST));
  thread.clock.close();
}

void watch_thread_exits() {
  if (has_exit_key || !next_pthread_key_create.was_found()) return;
  has_exit_key = CALLSIFT_CALL_NEXT(pthread_key_create)(&exit_key, on_thread_exit) == 0;
  await_own_exit();
}

void begin_thread(PooledThread& thread) {
  const PlainModes plain;
  const InsideAgent inside;
  static_cast<ThreadRun&>(thread) = {};
  find_stack_bounds(thread);
  this_thread.owned = &thread;
  await_own_exit();
  {
    const SignalsHeld held;
    provide_signal_stack(thread);
    start_sampling(thread);
  }
  unblock_claimed_signals(thread.believed_blocked);
}

void end_thread() {
  const SignalsHeld held;
  auto* thread = static_cast<PooledThread*>(std::exchange(this_thread.state, nullptr));
  const bool was_watched = std::exchange(this_thread.watched, nullptr) != nullptr;
  if (thread == nullptr || shared_header() == nullptr || !owns_this_memory()) return;
  {
    const AgentTime own(thread);
    stop_clocks(*thread);
    close_cpu_account(*thread);
    count_thread_end();
  }
  thread->slot->turn_began_at = 0;
  if (was_watched) leave_baton_for_joiner(*thread);
  announce(*thread, RecordType::thread_end, read_thread_counts());
}

void continue_thread_after_fork(std::uint64_t born_ns, std::uint64_t cpu_ns) {
  auto* thread = static_cast<PooledThread*>(this_thread.owned);
  this_thread.state = this_thread.watched = nullptr;
  reset_thread_pool(thread);
  if (thread == nullptr) return;
  if (shared_header() == nullptr || !ensure_slot(*thread)) {
    withdraw_signal_stack(*thread);
    return;
  }
  thread->born_ns = born_ns;
  thread->sent_depth = 0;
  send_time_in_fork(*thread, cpu_ns);
  add_to(thread->slot->handler_ns, read_clock(CpuClock::exact) - cpu_ns);
  thread->handover.prepare();
  start_sampling(*thread);
}

}  // namespace callsift::agent

#include "profiler/agent/process_life.hpp"

#include <linux/mman.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "profiler/agent/exec/environment.hpp"
#include "profiler/agent/joining/recorder_launch.hpp"
#include "profiler/agent/joining/recorder_link.hpp"
#include "profiler/agent/libc/next.hpp"
#include "profiler/agent/libc/straight_to_libc.hpp"
#include "profiler/agent/openmp/hooks.hpp"
#include "profiler/agent/program_arguments.hpp"
#include "profiler/agent/program_handlers.hpp"
#include "profiler/agent/regions/program_interface.hpp"
#include "profiler/agent/signal/handler_lock.hpp"
#include "profiler/agent/signal/modules/module_table.hpp"
#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/python/python_stack.hpp"
#include "profiler/agent/signal/x86_64/processor_modes.hpp"
#include "profiler/agent/signal_claim.hpp"
#include "profiler/agent/signal_stack.hpp"
#include "profiler/agent/threads/thread_life.hpp"
#include "profiler/agent/unsampled_edges.hpp"
#include "profiler/agent/unwinder_setup.hpp"
#include "profiler/agent/waits/transfers.hpp"
#include "profiler/protocol/session_text.hpp"

// What `pthread_atfork` calls, which older glibc keeps with libpthread.
extern "C" int __register_atfork(void (*)(), void (*)(), void (*)(), void*);
extern "C" int __cxa_at_quick_exit(void (*)(void*), void*);

namespace callsift::agent {
namespace {

constinit protocol::Ticket ticket{};
constinit protocol::Terms terms{};
// Unlike `process.shared`, a fork child still has this, and so can say that it failed to join.
constinit protocol::Header* latest_header = nullptr;
constinit std::atomic<bool> started{false};

class ProgramErrno {
 public:
  ProgramErrno() = default;
  ProgramErrno(const ProgramErrno&) = delete;
  ProgramErrno& operator=(const ProgramErrno&) = delete;
  ~ProgramErrno() { errno = saved_; }

 private:
  int saved_ = errno;
};

bool join(bool recorder_is_starting = false) {
  process.pid = system_call(SYS_getpid);
  Joined joined = join_recorder(ticket, terms, recorder_is_starting);
  *process.shared = joined.header;
  if (protocol::Header* ancestors = latest_header; ancestors != nullptr && !joined.header) {
    ++ancestors->troubles[static_cast<std::size_t>(joined.failure)];
    --ancestors->forks;
  } else if (ancestors != nullptr) {
    munmap(ancestors, protocol::kHeaderSize);
  }
  if (joined.header != nullptr) latest_header = joined.header;
  if (*process.shared == nullptr) return false;
  if (tick_signal() != 0) {  // a fork child keeps the signals that its parent claimed
    joined.sampling.tick_signal = process.sampling.tick_signal;
    joined.sampling.perf_signal = process.sampling.perf_signal;
    if (!is_claimed(perf_signal()) || perf_signal() == tick_signal())
      joined.sampling.perf_period_ns = 0;
  }
  joined.sampling.may_ask_more &= process.sampling.may_ask_more;
  if (joined.sampling.switches && session_table == nullptr) {
    joined.sampling.switches = find_session_table(ticket, terms);
  }
  if (joined.sampling.switches && joined.sampling.may_ask_more) {
    process.parent_pid = system_call(SYS_getppid);
  }
  process.sampling = joined.sampling;
  reset_perf_clocks();
  // Under Yama, only an ancestor may otherwise see where our threads wait.
  if (process.sampling.switches) system_call(SYS_prctl, PR_SET_PTRACER, terms.recorder_pid);
  return true;
}

// The child must not inherit libunwind's locks from a thread that is no longer there.
void before_fork() {
  constexpr std::uint64_t kPatienceNs = 1'000'000'000;
  this_thread.holds_lock_for_fork = false;
  if (process.is_confined) return;
  if (latest_header != nullptr) ++latest_header->forks;
  if (this_thread.state != nullptr && shared_header() != nullptr && owns_this_memory()) {
    const PlainModes plain;
    warm_up_walk_from_fork(*this_thread.state);
    leave_baton_for_child(static_cast<PooledThread*>(this_thread.state)->baton);
  }
  this_thread.holds_lock_for_fork = take_handler_lock(kPatienceNs);
}

void after_fork_in_parent() {
  if (this_thread.holds_lock_for_fork) release_handler_lock();
}

void after_fork_in_child() {
  if (process.is_confined) return;
  const PlainModes plain;
  const std::uint64_t cpu_ns = read_clock(CpuClock::exact);
  const ProgramErrno program_errno;
  const InsideAgent inside;
  const SignalsHeld held;
  const std::uint64_t born_ns = now_ns();
  reset_handler_lock();
  forget_what_was_published();
  forget_python_stacks();
  if (process.sampling.switches) forget_waiters();
  forget_channels();
  process.can_unwind = process.can_unwind && this_thread.holds_lock_for_fork;
  if (join()) shared_header()->fiber_root = process.fiber_root;
  continue_thread_after_fork(born_ns, cpu_ns);
  continue_regions_after_fork();
}

bool map_fork_sensitive_page() {
  void* page = mmap(nullptr, protocol::kPageSize, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) return false;
  process.forks_wipe_shared =
      system_call(SYS_madvise, page, protocol::kPageSize, MADV_WIPEONFORK) == 0;
  process.shared = static_cast<protocol::Header**>(page);
  return true;
}

bool connect_and_claim_signals() {
  const SignalsHeld held;
  const char* session = find_variable(environ, protocol::kSessionVariable);
  const bool found = parse_ticket(session, ticket);
  const bool knows_terms = found && parse_terms(session, terms);
  if (!knows_terms) terms = {};
  if ((!found && !launch_recorder(ticket)) || !map_fork_sensitive_page()) return false;
  if (!join(!found)) return false;
  if (process.sampling.perf_period_ns != 0) claim_signal(perf_signal());
  claim_signal(tick_signal());
  const protocol::SessionText text = to_text(ticket, terms);
  if (!knows_terms) set_variable(protocol::kSessionVariable, text.data());
  remember_session(text.data(), terms.preload.data());
  return true;
}

void decline() {
  if (parse_ticket(find_variable(environ, protocol::kSessionVariable), ticket)) {
    tell_recorder(ticket, protocol::Request::Kind::decline);
  } else {
    say("callsift: not profiling: this program's glibc is too old. Run it on glibc 2.17 or "
        "later.\n");
  }
}

[[gnu::constructor]] void on_load() { start_agent(); }

}  // namespace

// Every library's `_init` calls this hook of gprof's, if anything defines it. So we start before
// the first constructor of any other library. Unlike with `-z initfirst`, libc has its environment
// by then, and a sanitizer has started.
CALLSIFT_EXPORT void __gmon_start__() {
  if (environ != nullptr) start_agent();  // a library that does not need libc may come before it
  hook_module_at(reinterpret_cast<std::uint64_t>(__builtin_return_address(0)));
}

void start_agent() {
  if (started.exchange(true)) return;
  const std::uint64_t cpu_ns = read_clock(CpuClock::exact);
  const ProgramErrno program_errno;
  const InsideAgent inside;
  resolve_next_functions();
  if (!libc_is_supported()) return decline();
  const StraightToLibc straight;
  process.clock_gettime = CALLSIFT_LIBC(clock_gettime);
  process.syscall_function = reinterpret_cast<std::uint64_t>(CALLSIFT_LIBC(syscall));
  find_program_arguments();
  if (!connect_and_claim_signals()) return;

  if (process.sampling.switches) {
    calibrate_watched_calls();
    watch_streams();
  }
  register_startup_modules();
  if (process.sampling.stacks) prepare_unwinding();
  if (process.can_unwind) hook_startup_modules();
  find_processor_modes(CALLSIFT_LIBC(getauxval)(AT_HWCAP2));
  adopt_program_handlers();
  watch_thread_exits();
  __register_atfork(before_fork, after_fork_in_parent, after_fork_in_child, nullptr);
  // Registered before the loader's own handler, and for no library, this runs after all
  // destructors.
  CALLSIFT_LIBC(on_exit)([](int status, void*) { stop_agent(status); }, nullptr);
  CALLSIFT_LIBC(__cxa_at_quick_exit)([](void*) { stop_agent(EXIT_SUCCESS); }, nullptr);
  if (PooledThread* main_thread = acquire_thread()) {
    send_time_in_loader(*main_thread, cpu_ns);
    add_to(main_thread->slot->handler_ns, read_clock(CpuClock::exact) - cpu_ns);
    main_thread->handover.prepare();
    begin_thread(*main_thread);
    take_baton_of_parent(*main_thread);
  }
}

void leave_confined_process() {
  if (process.claimed_signals == 0 || process.is_confined || is_vfork_child()) return;
  const ProgramErrno program_errno;
  const InsideAgent inside;
  report(protocol::Trouble::confined);
  end_thread();
  process.is_confined = true;
  return_program_handlers();
  if (this_thread.owned != nullptr) withdraw_signal_stack(*this_thread.owned);
  if (shared_header() == nullptr) return;
  tell_recorder(ticket, protocol::Request::Kind::leave);
  for_each_thread([](PooledThread& thread) { stop_clocks(thread); });
  await_running_samples();  // the filter may apply to every thread at once
}

bool find_stand_in() { return shared_header() != nullptr && ask_for_stand_in(ticket, terms); }

void stop_agent(int status) {
  if (shared_header() == nullptr || !owns_this_memory()) return;
  const ProgramErrno program_errno;
  leave_baton_for_parent();
  const InsideAgent inside;
  const PlainModes plain;
  ThreadState* thread = this_thread.state;
  end_thread();
  leave_title();
  shared_header()->has_succeeded = (status & 0xff) == 0 ? 1 : 0;
  if (process.pid == terms.awaited_pid || shared_header()->is_awaited != 0) {
    await_files(ticket, terms);
  } else if (thread != nullptr) {
    send_stack_of_exit(*thread);
  }
}

}  // namespace callsift::agent

// The perf task clock that samples a thread's user time. The agent opens it, and the recorder first
// tries the same one.
#pragma once

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include <csignal>
#include <cstdint>

namespace callsift::protocol {

/// How the clock signals. `sigtrap` is the quicker, but tracers and crash handlers have their own
/// use for SIGTRAP, and before Linux 5.19 it kills a thread that has it blocked. Before 5.13, an
/// `async` clock must be closed before `exec`.
enum class PerfSignal : std::uint8_t { sigtrap, async, async_past_exec };

/// Not a real-time signal, since the kernel sends a fatal SIGIO once their queue is full.
/// Debuggers, and Go's own handler, pass over this one.
inline int number_of(PerfSignal signal) {
  return signal == PerfSignal::sigtrap ? SIGTRAP : SIGVTALRM;
}

/// Opens a clock that is not yet running. Returns its descriptor, or a negative number.
/// `call` makes a system call.
template <class SystemCall>
long open_perf_clock(SystemCall call, long tid, std::uint64_t period_ns, PerfSignal signal,
                     std::uint64_t signal_data) {
  perf_event_attr event{};
  event.size = sizeof event;
  event.type = PERF_TYPE_SOFTWARE;
  event.config = PERF_COUNT_SW_TASK_CLOCK;
  event.sample_period = period_ns;
  // Never with kernel time: a signal in the middle of a system call would cut it short.
  event.disabled = event.exclude_kernel = event.exclude_hv = 1;
  event.remove_on_exec = signal != PerfSignal::async_past_exec;
  if (signal == PerfSignal::sigtrap) {
    event.sigtrap = 1;
    event.sig_data = signal_data;
  }
  const long clock = call(SYS_perf_event_open, &event, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
  if (clock < 0 || signal == PerfSignal::sigtrap) return clock;
  const f_owner_ex owner{F_OWNER_TID, static_cast<pid_t>(tid)};
  call(SYS_fcntl, clock, F_SETOWN_EX, &owner);
  if (call(SYS_fcntl, clock, F_SETSIG, SIGVTALRM) == 0) call(SYS_fcntl, clock, F_SETFL, O_ASYNC);
  return clock;
}

}  // namespace callsift::protocol

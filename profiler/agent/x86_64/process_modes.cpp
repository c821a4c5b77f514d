#include "profiler/agent/x86_64/process_modes.hpp"

#include <asm/prctl.h>
#include <linux/prctl.h>

#include "profiler/agent/libc/next.hpp"
#include "profiler/agent/regions/program_interface.hpp"
#include "profiler/agent/signal/handler.hpp"
#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/x86_64/returned_call.hpp"
#include "profiler/agent/threads/thread_pool.hpp"

CALLSIFT_NEXT(arch_prctl);

namespace callsift::agent {
namespace {

// The vDSO reads the counter.
int ask_kernel_for_time(clockid_t clock, timespec* time) noexcept {
  return static_cast<int>(system_call(SYS_clock_gettime, clock, time));
}

}  // namespace

long set_counter_mode(unsigned mode) {
  if (mode == PR_TSC_SIGSEGV) {
    modes_in_use.forbids_counter = true;
    __atomic_store_n(&process.clock_gettime, &ask_kernel_for_time, __ATOMIC_SEQ_CST);
    if (!is_vfork_child()) {
      const PlainModes plain;
      this_thread.watched = nullptr;
      disconnect_marks();
    }
  }
  const long result = system_call(SYS_prctl, PR_SET_TSC, mode);
  if (process.sampling.switches && owns_this_memory() && may_read_counter()) {
    this_thread.watched = this_thread.state;
  }
  return result;
}

long let_program_number_timers() {
  const long result = system_call(SYS_prctl, kRestoreTimerNumbers, 1, 0, 0, 0);
  if (result == 0 && shared_header() != nullptr && owns_this_memory()) {
    for_each_thread([](PooledThread& thread) { renumber_timer(thread); });
  }
  return result;
}

long enter_ring(const std::uint64_t (&arguments)[6]) {
  const auto [file, to_submit, awaited, flags, options, size] = arguments;
  SignalMask to_unblock = 0;
  if ((flags & ring::kWaits) != 0 && static_cast<unsigned>(awaited) != 0 && !process.is_confined &&
      this_thread.state != nullptr && ticks_fall_in_kernel(*this_thread.state)) {
    if (options == 0) {
      const SignalMask tick = mask_of(tick_signal());
      to_unblock = tick & ~change_real_mask(SIG_BLOCK, tick);
    } else if (owns_this_memory()) {
      const SignalsHeld held;  // the call may bring a mask of its own
      keep_ticks_out_of_kernel(*this_thread.state);
    }
  }
  const long result = system_call(ring::kEnter, file, to_submit, awaited, flags, options, size);
  if (to_unblock != 0) change_real_mask(SIG_UNBLOCK, to_unblock);
  return result;
}

void before_arch_prctl(int operation) {
  if (operation == ARCH_SET_FS) modes_in_use.moves_thread_pointer = true;
}

CALLSIFT_EXPORT int arch_prctl(int operation, unsigned long argument) {
  before_arch_prctl(operation);
  return next_arch_prctl.get<decltype(arch_prctl)>()(operation, argument);
}

}  // namespace callsift::agent

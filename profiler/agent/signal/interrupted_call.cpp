#include "profiler/agent/signal/interrupted_call.hpp"

#include <linux/futex.h>

#include <cerrno>

#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/returned_call.hpp"

namespace callsift::agent {
namespace {

// Some others, such as `fork` and a priority-inheriting lock, restart whatever the handler asks.
bool obeys_restart_flag(const greg_t* registers) {
  const greg_t operation = registers[REG_RSI] & FUTEX_CMD_MASK;
  if (registers[REG_RAX] == SYS_futex) {
    return operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET;
  }
  for (const greg_t number :
       {SYS_read,     SYS_readv,    SYS_write,   SYS_writev,       SYS_ioctl,
        SYS_open,     SYS_openat,   SYS_wait4,   SYS_waitid,       SYS_accept,
        SYS_accept4,  SYS_connect,  SYS_sendto,  SYS_sendmsg,      SYS_sendmmsg,
        SYS_recvfrom, SYS_recvmsg,  SYS_flock,   SYS_recvmmsg,     SYS_fcntl,
        SYS_splice,   SYS_sendfile, SYS_preadv2, SYS_mq_timedsend, SYS_mq_timedreceive}) {
    if (registers[REG_RAX] == number) return true;
  }
  return false;
}

}  // namespace

std::optional<KernelAction> next_handler(SignalMask blocked) {
  SignalMask pending = 0;
  system_call(SYS_rt_sigpending, &pending, sizeof pending);
  for (pending &= ~blocked & ~process.claimed_signals; pending != 0; pending &= pending - 1) {
    KernelAction action{};
    system_call(SYS_rt_sigaction, __builtin_ctzl(pending) + 1, 0, &action, sizeof(SignalMask));
    if (is_function(action.handler)) return action;
  }
  return std::nullopt;
}

void undo_restart_if_interrupted(const ThreadState& thread, ucontext_t& context) {
  greg_t* registers = context.uc_mcontext.gregs;
  // `syscall` leaves its return address in rcx and the flags in r11. A restart steps back over it.
  if (registers[REG_RCX] != registers[REG_RIP] + kSyscallSize ||
      registers[REG_R11] != registers[REG_EFL] || !obeys_restart_flag(registers)) {
    return;
  }
  // A tick in user mode may find the same, left over from the call before.
  if (read_clock(CpuClock::user_ticks) != thread.cpu.clocks.user_ticks_ns) return;
  const std::optional<KernelAction> next = next_handler(mask_in(context.uc_sigmask));
  if (!next || (next->flags & SA_RESTART) != 0) return;
  registers[REG_RIP] += kSyscallSize;
  registers[REG_RAX] = -EINTR;
}

}  // namespace callsift::agent

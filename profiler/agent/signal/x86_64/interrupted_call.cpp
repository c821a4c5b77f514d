#include "profiler/agent/signal/x86_64/interrupted_call.hpp"

#include <linux/futex.h>

#include <cerrno>

#include "profiler/agent/signal/agent_stack.hpp"
#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/x86_64/returned_call.hpp"

// Waits again without submitting, and then returns what the first call did. It finds a `SecondWait`
// at the stack pointer, and the program's red zone above that.
asm(R"(
  .pushsection .text
  .type callsift_wait_again, @function
callsift_wait_again:
  .cfi_startproc
  .cfi_def_cfa_offset 216
  .cfi_offset %rip, -216
  syscall
  mov (%rsp), %rcx
  mov 8(%rsp), %rax
  mov 16(%rsp), %rsi
  mov 24(%rsp), %r10
  mov 32(%rsp), %r8
  mov 40(%rsp), %r9
  lea 216(%rsp), %rsp
  .cfi_def_cfa_offset 0
  .cfi_register %rip, %rcx
  jmp *%rcx
  .cfi_endproc
  .size callsift_wait_again, . - callsift_wait_again
  .popsection
)");
extern "C" [[gnu::visibility("hidden")]] void callsift_wait_again();

namespace callsift::agent {
namespace {

struct SecondWait {
  greg_t rip, rax, rsi, r10, r8, r9;
  ring::Options options;
  timespec timeout;
};
static_assert(sizeof(SecondWait) + kRedZone == 216);

SignalMask pending_for_program() {
  SignalMask pending = 0;
  system_call(SYS_rt_sigpending, &pending, sizeof pending);
  return pending & ~process.claimed_signals;
}

void call_again(greg_t* registers, long number) {
  registers[REG_RIP] -= kSyscallSize;
  registers[REG_RAX] = number;
}

bool comes_from_ring_wait(const ucontext_t& context) {
  constexpr unsigned kLargestRing = 1 << 16;
  const greg_t* registers = context.uc_mcontext.gregs;
  const auto to_submit = static_cast<unsigned>(registers[REG_RSI]);
  const auto awaited = static_cast<unsigned>(registers[REG_RDX]);
  const auto flags = static_cast<unsigned>(registers[REG_R10]);
  ReturnedCall call(context);
  return call.is_there() && (flags & ring::kWaits) != 0 && flags < 1024 && awaited != 0 &&
         awaited <= kLargestRing && to_submit <= kLargestRing &&
         (registers[REG_RAX] == to_submit || (to_submit == 0 && call.was_interrupted())) &&
         call.may_be(ring::kEnter) &&
         system_call(ring::kEnter, registers[REG_RDI], 0, 0, flags & ring::kIsRegistered) == 0;
}

// The tick may have fallen in the `sigreturn` of a handler that ended the wait. Its frame then
// still lies where the kernel, or we, put it: as far below the top as ours is.
bool handler_has_just_returned(const ucontext_t& context) {
  const AgentStack* own = as_agent_stack(context.uc_stack);
  if (own == nullptr) return false;
  const greg_t* registers = context.uc_mcontext.gregs;
  const std::uint64_t depth =
      top_of(context.uc_stack) - reinterpret_cast<std::uint64_t>(&registers[REG_RSP]);
  ProgramMemory memory;
  for (const std::uint64_t top :
       {static_cast<std::uint64_t>(registers[REG_RSP] - kRedZone), top_of(own->program_stack)}) {
    for (const std::uint64_t below : {depth - 64, depth}) {
      std::array<greg_t, 2> saved{};
      if (memory.read((top & ~std::uint64_t{63}) - below, saved) &&
          saved[0] == registers[REG_RSP] && saved[1] == registers[REG_RIP]) {
        return true;
      }
    }
  }
  return false;
}

// The result does not say whether the wait was cut short. It may have run out of time, or been
// ended by a timeout request, so a second one that could hang for that is given a limit.
void wait_again(greg_t* registers, ring::Options options) {
  constexpr timespec kLimit{1, 0};
  const auto flags = static_cast<unsigned>(registers[REG_R10]);
  const greg_t place = registers[REG_RSP] - kRedZone - static_cast<greg_t>(sizeof(SecondWait));
  auto* wait = reinterpret_cast<SecondWait*>(place);
  timespec timeout = kLimit;
  ProgramMemory().read(options.timeout, timeout);
  if (!can_overwrite(wait, sizeof *wait)) return;
  *wait = {registers[REG_RIP],
           registers[REG_RAX],
           registers[REG_RSI],
           registers[REG_R10],
           registers[REG_R8],
           registers[REG_R9],
           options,
           timeout.tv_sec < kLimit.tv_sec ? timeout : kLimit};
  const bool is_certain = options.timeout != 0 ? (flags & ring::kHasDeadline) != 0
                                               : static_cast<unsigned>(registers[REG_RDX]) == 1;
  if (!is_certain) {
    wait->options.timeout = reinterpret_cast<std::uint64_t>(&wait->timeout);
    registers[REG_R10] = (flags | ring::kHasOptions) & ~ring::kHasDeadline;
    registers[REG_R8] = reinterpret_cast<greg_t>(&wait->options);
    registers[REG_R9] = sizeof options;
  }
  registers[REG_RSI] = 0;
  registers[REG_RAX] = ring::kEnter;
  registers[REG_RSP] = place;
  registers[REG_RIP] = reinterpret_cast<greg_t>(callsift_wait_again);
}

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
  for (auto pending = pending_for_program() & ~blocked; pending != 0; pending &= pending - 1) {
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

bool continue_ring_wait(ucontext_t& context) {
  if (!comes_from_ring_wait(context)) return false;
  greg_t* registers = context.uc_mcontext.gregs;
  const auto flags = static_cast<unsigned>(registers[REG_R10]);
  ProgramMemory memory;
  ring::Options options{.mask = static_cast<std::uint64_t>(registers[REG_R8]),
                        .mask_size = sizeof(SignalMask)};
  const bool knows_options =
      (flags & ring::kHasOptions) == 0 ||
      ((flags & ring::kOptionsAreRegistered) == 0 && memory.read(registers[REG_R8], options));
  SignalMask blocked = mask_in(context.uc_sigmask);
  if (knows_options) memory.read(options.mask, blocked);
  if ((blocked & mask_of(tick_signal())) != 0) return true;
  // A signal that only the call's own mask lets in needs the call, to be delivered.
  const SignalMask waking = pending_for_program() & ~blocked;
  if (waking != 0 ? (waking & ~mask_in(context.uc_sigmask)) != 0
                  : handler_has_just_returned(context)) {
    return true;
  }
  if (registers[REG_RAX] == -EINTR) {
    call_again(registers, ring::kEnter);
  } else if (knows_options) {
    wait_again(registers, options);
  }
  return true;
}

void repeat_masked_wait(int signal, ucontext_t& context) {
  ReturnedCall call(context);
  if (!call.was_interrupted()) return;
  const SignalMask while_waiting = call.mask_while_waiting();
  const SignalMask let_in = mask_in(context.uc_sigmask) & ~while_waiting;
  const long number = call.number();
  // The wrapper of `sigsuspend` blocks our signals around it, and repeats it itself.
  const bool is_wrapped = number == SYS_rt_sigsuspend && (let_in & process.claimed_signals) != 0;
  if (number == ring::kEnter || is_wrapped) return;
  // A signal that is open outside the call too is handled as we return, and is owed the failure.
  if ((let_in & pending_for_program()) != 0 ||
      ((let_in & mask_of(signal)) != 0 && !next_handler(while_waiting))) {
    call_again(context.uc_mcontext.gregs, number);
  }
}

}  // namespace callsift::agent

#include "profiler/agent/signal/x86_64/handler_entry.hpp"

#include <cstring>

#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/program_memory.hpp"
#include "profiler/agent/signal/x86_64/processor.hpp"
#include "profiler/agent/signal/x86_64/processor_modes.hpp"
#include "profiler/agent/signal/x86_64/returned_call.hpp"

// What a moved frame returns to, in place of libc's two instructions. Its rules say that each
// register is in the context at the stack pointer, by offsets in two bytes of LEB128. Unwinders
// look one byte before a return address, and ours knows the first instruction.
asm(R"(
  .pushsection .text
  .macro callsift_saved_in column, slot
  .cfi_escape 0x10, \column, 3, 0x77, ((40 + 8 * \slot) & 0x7f) | 0x80, (40 + 8 * \slot) >> 7
  .endm
  .cfi_startproc simple
  .cfi_signal_frame
  .cfi_escape 0x0f, 4, 0x77, 0xa0, 0x01, 0x06
  .irp slot, 0, 1, 2, 3, 4, 5, 6, 7
  callsift_saved_in (8+\slot), \slot
  .endr
  callsift_saved_in 5, 8
  callsift_saved_in 4, 9
  callsift_saved_in 6, 10
  callsift_saved_in 3, 11
  callsift_saved_in 1, 12
  callsift_saved_in 0, 13
  callsift_saved_in 2, 14
  callsift_saved_in 7, 15
  callsift_saved_in 16, 16
  nop
  .type callsift_return_from_handler, @function
callsift_return_from_handler:
  nopl 0x74726773(%rax, %rax)
  mov %rsp, %rdi
  call callsift_leave_handler
  mov $15, %rax
  syscall
  .cfi_endproc
  .size callsift_return_from_handler, . - callsift_return_from_handler
  .popsection
)");
extern "C" [[gnu::visibility("hidden")]] void callsift_return_from_handler();

namespace callsift::agent {
namespace {

using Address = std::uint64_t;

// It would hold the kernel's return address, and not ours. Where there is none, this does nothing.
bool has_shadow_stack() {
  Address pointer = 0;
  asm volatile("rdsspq %0" : "+r"(pointer));
  return pointer != 0;
}

// 0 if the frame is not the kernel's, as under valgrind. A CPU may lack XSAVE.
std::size_t size_of_saved_state(const ucontext_t& context) {
  constexpr unsigned long kKernelSavedStackSegment = 2;  // UC_SIGCONTEXT_SS, from Linux 4.6
  if (const _fpx_sw_bytes* state = saved_state_of(context)) return state->extended_size;
  return context.uc_mcontext.fpregs != nullptr && (context.uc_flags & kKernelSavedStackSegment) != 0
             ? sizeof *context.uc_mcontext.fpregs
             : 0;
}

bool is_wanted_on_our_stack(const ProgramHandler& handler, const AgentStack& own) {
  const HandlerFunction go = handler_of_go.load(std::memory_order_relaxed);
  return go != nullptr && handler.wants_alternate_stack &&
         (handler.function == go || own.program_stack.ss_size == 0);
}

SignalMask mask_in_handler(const ProgramHandler& handler, const ucontext_t& context) {
  return ReturnedCall(context).mask_while_waiting() | handler.blocks;
}

// What the kernel does when it cannot write a frame.
void raise_fault(int signal, ucontext_t& context) {
  KernelAction action{};
  system_call(SYS_rt_sigaction, SIGSEGV, 0, &action, sizeof(SignalMask));
  SignalMask& blocked = mask_in(context.uc_sigmask);
  if (signal == SIGSEGV || action.handler == SIG_IGN || (blocked & mask_of(SIGSEGV)) != 0) {
    action = {};
    system_call(SYS_rt_sigaction, SIGSEGV, &action, 0, sizeof(SignalMask));
    blocked &= ~mask_of(SIGSEGV);
  }
  siginfo_t fault{};
  fault.si_signo = SIGSEGV;
  fault.si_code = SI_KERNEL;
  system_call(SYS_rt_tgsigqueueinfo, system_call(SYS_getpid), system_call(SYS_gettid), SIGSEGV,
              &fault);
}

// The code that was interrupted may have been 32-bit.
greg_t with_our_segments(greg_t segments) {
  std::uint16_t code = 0;
  std::uint16_t stack = 0;
  asm("mov %%cs, %0; mov %%ss, %1" : "=r"(code), "=r"(stack));
  return (segments & 0x0000'ffff'ffff'0000) | code | static_cast<greg_t>(Address{stack} << 48);
}

template <class Value>
Value* moved_by(Address distance, Value* place) {
  return reinterpret_cast<Value*>(reinterpret_cast<Address>(place) + distance);
}

// `sigreturn` then sets the stack and the mask in one step, so no signal can come between them.
void aim_at(const ProgramHandler& handler, int signal, const siginfo_t* info,
            const ucontext_t* moved, ucontext_t& context) {
  constexpr greg_t kDirectionAndResumeFlags = 1 << 10 | 1 << 16;
  mask_in(context.uc_sigmask) = mask_in_handler(handler, context);
  greg_t* registers = context.uc_mcontext.gregs;
  registers[REG_RIP] = reinterpret_cast<greg_t>(handler.function);
  registers[REG_RSP] = reinterpret_cast<greg_t>(moved) - 8;
  registers[REG_RDI] = signal;
  registers[REG_RSI] = reinterpret_cast<greg_t>(info);
  registers[REG_RDX] = reinterpret_cast<greg_t>(moved);
  registers[REG_RAX] = 0;
  registers[REG_EFL] &= ~(kDirectionAndResumeFlags | static_cast<greg_t>(kTrapFlag));
  registers[REG_CSGSFS] = with_our_segments(registers[REG_CSGSFS]);
  context.uc_mcontext.fpregs = nullptr;  // asks for the initial state
}

}  // namespace

constinit std::atomic<HandlerFunction> handler_of_go{nullptr};

bool enter_on_return(const ProgramHandler& handler, int signal, siginfo_t& info,
                     ucontext_t& context) {
  constexpr Address kStateAlignment = 64;
  AgentStack* own = as_agent_stack(context.uc_stack);
  const Address frame = reinterpret_cast<Address>(&context) - sizeof(Address);
  const auto interrupted = static_cast<Address>(context.uc_mcontext.gregs[REG_RSP]);
  const std::size_t state_size = size_of_saved_state(context);
  if (own == nullptr || !holds(context.uc_stack, frame) || holds(context.uc_stack, interrupted) ||
      state_size == 0 || has_shadow_stack() || is_wanted_on_our_stack(handler, *own)) {
    return false;
  }
  if (modes_in_use.protection_keys) open_every_key(context);
  const stack_t alternate = own->program_stack;
  const bool switches = handler.wants_alternate_stack && alternate.ss_size != 0 &&
                        !own->is_on_program_stack(interrupted - kRedZone);
  const Address top = switches ? top_of(alternate) : interrupted - kRedZone;
  const Address end = reinterpret_cast<Address>(context.uc_mcontext.fpregs) + state_size;
  const Address distance = (top - end) & ~(kStateAlignment - 1);
  auto* place = reinterpret_cast<Address*>(frame + distance);
  const bool overflows =
      (switches || own->is_on_program_stack(interrupted)) && !holds(alternate, frame + distance);
  if (overflows || !can_overwrite(place, end - frame)) {
    raise_fault(signal, context);
    return true;
  }
  std::memcpy(place, reinterpret_cast<const void*>(frame), end - frame);
  *place = reinterpret_cast<Address>(callsift_return_from_handler);
  ucontext_t* moved = moved_by(distance, &context);
  moved->uc_mcontext.fpregs = moved_by(distance, context.uc_mcontext.fpregs);
  moved->uc_stack = alternate;
  if ((alternate.ss_flags & kAutoDisarm) != 0) own->program_stack = {.ss_flags = SS_DISABLE};
  aim_at(handler, signal, moved_by(distance, &info), moved, context);
  return true;
}

void prepare_call_in_place(const ProgramHandler& handler, const ucontext_t& context) {
  change_real_mask(SIG_SETMASK, mask_in_handler(handler, context));
}

// `sigreturn` sets the alternate stack from the frame. The program's view takes that in its stead.
// The kernel is asked for ours, since a handler that was left by `swapcontext` may end in another
// thread. qemu-user 7.2 misaligns the frame.
extern "C" [[gnu::used, gnu::visibility("hidden"), gnu::force_align_arg_pointer]] void
callsift_leave_handler(ucontext_t& context) {
  stack_t real{};
  if (!process.is_confined) system_call(SYS_sigaltstack, 0, &real);
  AgentStack* own = as_agent_stack(real);
  if (own == nullptr) return;
  const stack_t& saved = context.uc_stack;
  const stack_t& present = own->program_stack;
  const bool disables = (saved.ss_flags & SS_DISABLE) != 0;
  if ((saved.ss_sp != present.ss_sp || saved.ss_size != present.ss_size ||
       saved.ss_flags != present.ss_flags) &&
      (disables || saved.ss_size != 0) &&
      !own->is_on_program_stack(context.uc_mcontext.gregs[REG_RSP])) {
    change_real_mask(SIG_SETMASK, kAllSignals);
    own->program_stack = disables ? stack_t{.ss_flags = saved.ss_flags} : saved;
  }
  context.uc_stack = {.ss_sp = real.ss_sp, .ss_size = real.ss_size};
}

}  // namespace callsift::agent

#include "profiler/agent/signal/x86_64/handler_stubs.hpp"

#include <algorithm>
#include <array>

#include "profiler/agent/signal/x86_64/handler_entry.hpp"
#include "profiler/agent/signal/x86_64/processor_modes.hpp"

// Each adds two arguments: its number, and where a kernel that called it would put the context.
asm(R"(
  .pushsection .text
  .balign 32
  .type callsift_handler_stubs, @function
callsift_handler_stubs:
  .cfi_startproc
  .set .Lstub, 0
  .rept 256
  endbr64
  mov $.Lstub, %ecx
  lea 8(%rsp), %r8
  jmp callsift_enter_by_stub
  .balign 32
  .set .Lstub, .Lstub + 1
  .endr
  .cfi_endproc
  .size callsift_handler_stubs, . - callsift_handler_stubs
  .popsection
)");
extern "C" [[gnu::visibility("hidden")]] void callsift_handler_stubs();

namespace callsift::agent {
namespace {

constexpr std::size_t kStubSize = 32;

struct StubTarget {
  std::atomic<sighandler_t> handler;  // written last
  SignalMask mask;
  bool blocks_own_signal;
  bool wants_alternate_stack;  // if not, the kernel applies the mask, and the other two are unused
};

constinit std::array<StubTarget, 256> targets{};
constinit std::atomic<std::size_t> stubs_taken{0};

std::uint64_t first_stub() { return reinterpret_cast<std::uint64_t>(callsift_handler_stubs); }

std::size_t number_of(sighandler_t stub) {
  return (reinterpret_cast<std::uint64_t>(stub) - first_stub()) / kStubSize;
}

std::size_t find_or_take_stub(const KernelAction& action) {
  const bool wants_alternate_stack = (action.flags & SA_ONSTACK) != 0;
  const bool blocks_own_signal = wants_alternate_stack && (action.flags & SA_NODEFER) == 0;
  const SignalMask mask = wants_alternate_stack ? action.mask : 0;
  for (std::size_t number = 0; number < std::min(stubs_taken.load(), targets.size()); ++number) {
    const StubTarget& target = targets[number];
    if (target.handler == action.handler && target.mask == mask &&
        target.blocks_own_signal == blocks_own_signal &&
        target.wants_alternate_stack == wants_alternate_stack) {
      return number;
    }
  }
  // The rest are kept for those that need one more.
  if (!wants_alternate_stack && stubs_taken >= targets.size() / 4) return targets.size();
  const std::size_t number = stubs_taken++;
  if (number < targets.size()) {
    targets[number].mask = mask;
    targets[number].blocks_own_signal = blocks_own_signal;
    targets[number].wants_alternate_stack = wants_alternate_stack;
    targets[number].handler = action.handler;
  }
  return number;
}

// `sigreturn` sets the alternate stack from the frame. If the handler is left by `swapcontext` and
// ends in another thread, two would share ours. For an unknown flag, it silently sets nothing.
void keep_return_from_setting_stack(ucontext_t& context) {
  constexpr int kUnknownFlag = 1 << 30;
  if (as_agent_stack(context.uc_stack) != nullptr) context.uc_stack.ss_flags |= kUnknownFlag;
}

// qemu-user 7.2 starts a handler with its stack 8 bytes off the alignment that SSE needs.
[[gnu::noinline, gnu::force_align_arg_pointer]] bool redirect(const StubTarget& target,
                                                              HandlerFunction function, int signal,
                                                              siginfo_t& info,
                                                              ucontext_t& context) {
  const PlainModes plain;
  const ProgramHandler handler{
      function, target.mask | (target.blocks_own_signal ? mask_of(signal) : 0), true};
  if (enter_on_return(handler, signal, info, context)) return true;
  prepare_call_in_place(handler, context);
  return false;
}

}  // namespace

// Ends in a tail call, so that a handler that stays in place sees no frame of ours either.
extern "C" [[gnu::used, gnu::visibility("hidden")]] void callsift_enter_by_stub(
    int signal, siginfo_t* info, ucontext_t* context, unsigned number, const void* from_kernel) {
  const StubTarget& target = targets[number];
  const auto function =
      reinterpret_cast<HandlerFunction>(reinterpret_cast<void (*)()>(target.handler.load()));
  if (context == from_kernel) {
    if (!target.wants_alternate_stack) {
      keep_return_from_setting_stack(*context);
    } else if (redirect(target, function, signal, *info, *context)) {
      return;
    }
  }
  function(signal, info, context);
}

KernelAction through_stub(const KernelAction& action) {
  if (!is_function(action.handler) || action.handler == SIG_HOLD || action.handler == SIG_ERR ||
      number_of(action.handler) < targets.size()) {
    return action;
  }
  const std::size_t number = find_or_take_stub(action);
  if (number >= targets.size()) return action;
  // Until the frame has moved, another would land on top of it.
  return {reinterpret_cast<sighandler_t>(first_stub() + number * kStubSize), action.flags,
          action.restorer, targets[number].wants_alternate_stack ? kAllSignals : action.mask};
}

KernelAction without_stub(const KernelAction& action) {
  const std::size_t number = number_of(action.handler);
  if (number >= targets.size()) return action;
  const StubTarget& target = targets[number];
  return {target.handler, action.flags, action.restorer,
          target.wants_alternate_stack ? target.mask : action.mask};
}

}  // namespace callsift::agent

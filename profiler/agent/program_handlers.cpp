#include "profiler/agent/program_handlers.hpp"

#include <array>

#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/x86_64/handler_entry.hpp"
#include "profiler/agent/signal/x86_64/handler_stubs.hpp"
#include "profiler/agent/signal_claim.hpp"

namespace callsift::agent {
namespace {

constexpr SignalMask kBlockable = ~(mask_of(SIGKILL) | mask_of(SIGSTOP));

struct Masks {
  std::atomic<SignalMask> asked;
  std::atomic<SignalMask> given;
};
constinit std::array<Masks, NSIG> masks{};

KernelAction real_action(int signal) {
  KernelAction action{};
  system_call(SYS_rt_sigaction, signal, 0, &action, sizeof(SignalMask));
  return action;
}

void set_real_action(int signal, const KernelAction& action) {
  system_call(SYS_rt_sigaction, signal, &action, 0, sizeof(SignalMask));
}

// However it is built, Go takes faults and then its preemption signal with one handler that blocks
// everything. Unlike a program that handles every signal, it leaves SIGCONT alone.
void look_for_go(const KernelAction& preemption) {
  constexpr unsigned long kFlags = SA_ONSTACK | SA_SIGINFO | SA_RESTART;
  constexpr SignalMask kLibcSignals = mask_of(32) | mask_of(33);
  if ((preemption.flags & kFlags) == kFlags &&
      (~preemption.mask & kBlockable & ~kLibcSignals) == 0 &&
      without_stub(real_action(SIGSEGV)).handler == preemption.handler &&
      without_stub(real_action(SIGCONT)).handler != preemption.handler) {
    handler_of_go =
        reinterpret_cast<HandlerFunction>(reinterpret_cast<void (*)()>(preemption.handler));
  }
}

}  // namespace

ActionChange::ActionChange(int signal)
    : signal_(signal), asked_before_(masks[signal].asked), given_before_(masks[signal].given) {}

KernelAction ActionChange::translate(const KernelAction& wanted) {
  asked_ = wanted;
  KernelAction given = wanted;
  // The program's handlers are to be sampled like any other code.
  given.mask &= ~process.claimed_signals;
  if (process.claimed_signals != 0 && !process.is_confined) {
    if (signal_ == SIGURG) look_for_go(wanted);
    given = through_stub(given);
  }
  given_ = given.mask;
  return given;
}

void ActionChange::commit() const {
  const SignalMask asked = asked_.mask & kBlockable;
  const SignalMask given = given_ & kBlockable;
  if ((asked == asked_before_ && given == given_before_) || is_vfork_child()) return;
  masks[signal_].asked = asked;
  masks[signal_].given = given;
}

KernelAction ActionChange::as_asked_for(const KernelAction& real) const {
  KernelAction seen = without_stub(real);
  if ((real.mask & kBlockable) == given_before_) seen.mask = asked_before_;
  return seen;
}

void adopt_program_handlers() {
  for (int signal = 1; signal < NSIG; ++signal) {
    if (is_claimed(signal)) continue;
    const KernelAction action = real_action(signal);
    if ((action.flags & SA_ONSTACK) == 0) continue;
    ActionChange change(signal);
    set_real_action(signal, change.translate(action));
    change.commit();
  }
}

void return_program_handlers() {
  for (int signal = 1; signal < NSIG; ++signal) {
    const KernelAction real = real_action(signal);
    const KernelAction asked = ActionChange(signal).as_asked_for(real);
    if (asked.handler != real.handler) set_real_action(signal, asked);
  }
}

}  // namespace callsift::agent

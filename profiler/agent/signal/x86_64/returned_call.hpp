// The system call that a signal finds just ended. The kernel saves its arguments and its result,
// but not its number, which has to be looked for in the code.
#pragma once

#include "profiler/agent/signal/program_memory.hpp"
#include "profiler/agent/signal/system_call.hpp"

namespace callsift::agent {

inline constexpr greg_t kSyscallSize = 2;

/// Of io_uring_enter, which the oldest headers that we build with lack.
namespace ring {

inline constexpr long kEnter = 426;
inline constexpr unsigned kWaits = 1;
inline constexpr unsigned kHasOptions = 8;
inline constexpr unsigned kIsRegistered = 16;
inline constexpr unsigned kHasDeadline = 32;
inline constexpr unsigned kOptionsAreRegistered = 64;

struct Options {
  std::uint64_t mask;
  std::uint32_t mask_size;
  std::uint32_t least_wait_us;
  std::uint64_t timeout;
};

}  // namespace ring

inline constexpr long kEpollPwait2 = 441;

/// For as long as it waits.
inline bool sets_a_mask(std::uint64_t number) {
  return number == SYS_rt_sigsuspend || number == SYS_ppoll || number == SYS_pselect6 ||
         number == SYS_epoll_pwait || number == kEpollPwait2;
}

class ReturnedCall {
 public:
  explicit ReturnedCall(const ucontext_t& context)
      : registers_(context.uc_mcontext.gregs), saved_mask_(mask_in(context.uc_sigmask)) {}

  /// `syscall` leaves its return address in rcx.
  bool is_there() const { return registers_[REG_RCX] == registers_[REG_RIP]; }
  bool was_interrupted() const;

  /// What the code loads just before the call, or what our wrapper of `syscall` noted; else -1.
  long number();
  /// Looks further, for code that keeps the number in a register or passes it to a helper.
  bool may_be(long wanted);

  /// The mask under which the signal came. `ppoll` and its like set one, and the context has the
  /// one to go back to.
  SignalMask mask_while_waiting();

 private:
  std::uint64_t address_of_mask();

  const greg_t* registers_;
  SignalMask saved_mask_;
  ProgramMemory memory_;
};

}  // namespace callsift::agent

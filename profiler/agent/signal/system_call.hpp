// System calls made directly: they leave `errno` alone, are no cancellation points, and pass by
// whatever a sanitizer or another preloaded library has put in front of libc.
#pragma once

#include <signal.h>
#include <sys/syscall.h>
#include <time.h>

#include <cstdint>

namespace callsift::agent {

/// Returns the result, or the negated error number.
template <class A = long, class B = long, class C = long, class D = long>
inline long system_call(long number, A a = 0, B b = 0, C c = 0, D d = 0) {
  long result = number;
  register long fourth asm("r10") = (long)d;
  asm volatile("syscall"
               : "+a"(result)
               : "D"((long)a), "S"((long)b), "d"((long)c), "r"(fourth)
               : "rcx", "r11", "memory");
  return result;
}

/// The kernel's signal set.
using SignalMask = std::uint64_t;
inline constexpr SignalMask kAllSignals = ~SignalMask{0};

constexpr SignalMask mask_of(int signal) { return SignalMask{1} << (signal - 1); }
inline SignalMask& mask_in(sigset_t& set) { return set.__val[0]; }
inline SignalMask mask_in(const sigset_t& set) { return set.__val[0]; }

/// What `rt_sigaction` takes, which is not libc's `struct sigaction`.
struct KernelAction {
  sighandler_t handler;
  unsigned long flags;
  void (*restorer)();
  SignalMask mask;
};

/// Returns the mask as it was.
inline SignalMask change_real_mask(int how, SignalMask mask) {
  SignalMask before = 0;
  system_call(SYS_rt_sigprocmask, how, &mask, &before, sizeof mask);
  return before;
}

inline std::uint64_t to_ns(const timespec& time) {
  return static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec;
}

/// The calling thread's CPU clocks, as the kernel encodes them. The first two advance by whole
/// ticks, according to the mode that each tick found the thread in.
enum class CpuClock : clockid_t { ticks = -4, user_ticks = -3, exact = -2 };

inline std::uint64_t read_clock(CpuClock clock) {
  timespec time{};
  system_call(SYS_clock_gettime, clock, &time);
  return to_ns(time);
}

}  // namespace callsift::agent

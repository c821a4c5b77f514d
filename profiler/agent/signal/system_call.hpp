// The kernel's own signal masks, actions and CPU clocks, for system calls that are made directly.
#pragma once

#include <signal.h>
#include <sys/syscall.h>
#include <time.h>

#include <cstdint>

#include "profiler/protocol/cpu_timer.hpp"
#include "unwinder/x86_64/system_call.hpp"

namespace callsift::agent {

using protocol::CpuClock;
using unwinder::system_call;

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

inline bool is_function(sighandler_t handler) { return handler != SIG_DFL && handler != SIG_IGN; }

/// Returns the mask as it was.
inline SignalMask change_real_mask(int how, SignalMask mask) {
  SignalMask before = 0;
  system_call(SYS_rt_sigprocmask, how, &mask, &before, sizeof mask);
  return before;
}

inline std::uint64_t to_ns(const timespec& time) {
  return static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec;
}

/// A CpuClock, or the kernel's number for another thread's.
inline std::uint64_t read_clock(auto clock) {
  timespec time{};
  system_call(SYS_clock_gettime, clock, &time);
  return to_ns(time);
}

}  // namespace callsift::agent

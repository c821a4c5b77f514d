// Asks the kernel what the ticks since the last signal found the thread doing.
#pragma once

#include <ucontext.h>

#include <cstdint>

namespace callsift::agent {

struct Ticks {
  std::uint64_t user_ns = 0;
  std::uint64_t kernel_ns = 0;

  std::uint64_t all_ns() const { return user_ns + kernel_ns; }
};

/// The thread's clocks as last read.
struct TickClocks {
  std::uint64_t user_ticks_ns = 0;
  std::uint64_t kernel_ticks_ns = 0;
  std::uint64_t exact_ns = 0;
  Ticks unplaced;  // on a CPU without a steady tick

  /// A long system call gathers many ticks into one signal.
  Ticks take();
  bool has_untaken() const;

  /// On a `nohz_full` CPU the clocks are exact, and do not say which mode the tick found. There the
  /// registers do, and each mode's time waits for a tick that finds it. `signals_ns` of the kernel
  /// time went to delivering our signals.
  Ticks found_at(const ucontext_t& context, Ticks taken, std::uint64_t signals_ns);
};

}  // namespace callsift::agent

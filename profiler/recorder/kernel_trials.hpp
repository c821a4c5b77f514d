// What this kernel's CPU timers and counters really do, found by trying them. Sandboxes report
// versions and limits that say nothing about it, and distributions backport.
#pragma once

#include <cstdint>
#include <string>

#include "profiler/protocol/handshake.hpp"

namespace callsift {

struct KernelTrials {
  protocol::Ticks ticks = protocol::Ticks::everywhere;
  std::string tick_limit;  // a sentence, unless ticks may fall everywhere
  std::uint64_t tick_ns = 0;
  bool counts_switches = true;
  bool counts_time_runnable = true;
};

/// The first call takes about one tick, in which it handles SIGURG. No other thread may be running.
const KernelTrials& kernel_trials();

}  // namespace callsift

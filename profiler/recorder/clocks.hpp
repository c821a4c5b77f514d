// Chooses the clocks that sample a process, and holds its perf clock open.
#pragma once

#include <string>

#include "profiler/protocol/handshake.hpp"
#include "profiler/recorder/descriptor.hpp"
#include "profiler/recorder/settings.hpp"

namespace callsift {

std::uint64_t kernel_tick_ns();

/// The period of the slowest clock that these settings use.
std::uint64_t longest_period_ns(const RecordSettings& settings);

/// A period within 1% of `wanted_ns` over which the ticks spread evenly. With one that divides the
/// tick, every tick may find the kernel delivering a perf signal, and count the same time again.
std::uint64_t period_out_of_step(std::uint64_t wanted_ns, std::uint64_t tick_ns);

struct Clocks {
  protocol::Sampling sampling;
  Descriptor perf_event;
  std::uint32_t frequency_hz = 0;  // the rate in effect; 0 if CPU time cannot be sampled
  std::string refusal;             // a sentence, if that is not the rate that was asked for
};

/// The process must be waiting for our reply, with no other thread yet.
Clocks start_clocks(const RecordSettings& settings, pid_t pid, bool handles_traps, bool is_traced);

}  // namespace callsift

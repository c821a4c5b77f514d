// Chooses the clocks that sample a process.
#pragma once

#include "profiler/os/proc_files.hpp"
#include "profiler/protocol/handshake.hpp"
#include "profiler/recorder/settings.hpp"
#include "profiler/recorder/sink/cpu/calibration.hpp"

namespace callsift {

std::uint64_t kernel_tick_ns();

SamplingFacts sampling_facts(const RecordSettings& settings);

struct Clocks {
  protocol::Sampling sampling;
  std::uint32_t frequency_hz = 0;  // the rate in effect; 0 if CPU time cannot be sampled
  std::optional<Note> refusal;     // if that is not the rate that was asked for
};

Clocks choose_clocks(const RecordSettings& settings, const ProcessFacts& process);

}  // namespace callsift

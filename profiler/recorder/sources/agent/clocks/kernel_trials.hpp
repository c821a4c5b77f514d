// What this kernel's CPU timers and counters really do, found by trying them. Sandboxes report
// versions and limits that say nothing about it, and distributions backport.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "model/notes/note.hpp"
#include "profiler/protocol/handshake.hpp"

namespace callsift {

struct PerfClockFacts {
  std::string refusal;  // why there is no such clock, as a clause; empty if there is one
  protocol::PerfSignal signal = protocol::PerfSignal::async;  // for ordinary rates
  std::uint64_t signal_ns = 0;  // the thread's time that the kernel takes to deliver one
};

struct KernelTrials {
  protocol::Ticks ticks = protocol::Ticks::everywhere;
  std::optional<Note> tick_note;  // unless ticks may fall everywhere

  std::string tick_limit() const { return tick_note ? wording_of(*tick_note) : ""; }
  std::uint64_t tick_ns = 0;
  PerfClockFacts perf_clock;
  bool counts_switches = true;
  bool counts_time_runnable = true;
};

bool is_before_linux(const char* version);

/// The first call takes a tick or a few, in which it handles SIGURG and has a child. No other
/// thread may be running.
const KernelTrials& kernel_trials();

}  // namespace callsift

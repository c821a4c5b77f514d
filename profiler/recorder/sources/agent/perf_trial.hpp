// Tries the agent's perf clock, and times its signal. A child process does that, since a seccomp
// filter may kill for the call.
#pragma once

#include <string>

#include "profiler/os/descriptor.hpp"
#include "profiler/protocol/perf_clock.hpp"

namespace callsift {

struct PerfClockFacts {
  std::string refusal;  // why there is no such clock, as a clause; empty if there is one
  protocol::PerfSignal signal = protocol::PerfSignal::async;  // for ordinary rates
  std::uint64_t signal_ns = 0;  // the thread's time that the kernel takes to deliver one
};

/// The system's first perf event takes some 15 ms to open, so other work can go on meanwhile.
class PerfTrial {
 public:
  explicit PerfTrial(protocol::PerfSignal signal);
  PerfClockFacts finish() &&;

 private:
  protocol::PerfSignal signal_;
  Descriptor result_;
  pid_t child_ = -1;
};

}  // namespace callsift

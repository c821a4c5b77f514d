// What all the processes that are sampled from outside share.
#pragma once

#include <cstdint>

#include "profiler/recorder/session.hpp"
#include "profiler/recorder/sink/kernel_frames.hpp"
#include "profiler/recorder/sources/outside/perf/clock_plan.hpp"
#include "profiler/recorder/sources/outside/stacks/code_files.hpp"
#include "profiler/recorder/sources/outside/stacks/reading_budget.hpp"

namespace callsift {

struct OutsideContext {
  Session& session;
  const Source& source;
  bool leaves_to_agent = false;  // the programs that it enters
  ClockPlan plan;
  std::size_t cpus = 0;
  Sink& sink = session.sink();
  CodeFiles code{sink.files};
  KernelFrames kernel{sink.journal};
  ReadingBudget script_budget;
  Mode mode = session.mode();
  std::uint64_t drained_ns = 0;  // all records before this have been taken
  std::uint64_t lost_ns = 0;     // at most this much of the unsampled time met a full ring
  std::uint64_t cpu_ns = 0;      // that closed entries and processes account for
  std::uint64_t unplaced_kernel_ns = 0;
  std::uint64_t last_end_ns = 0;  // of a process
};

}  // namespace callsift

// What every source feeds, and what becomes the recording. It does not know who saw what.
#pragma once

#include "profiler/recorder/sink/blocked_estimates.hpp"
#include "profiler/recorder/sink/cpu/calibration.hpp"
#include "profiler/recorder/sink/link_log.hpp"
#include "profiler/recorder/sink/mapped_files.hpp"
#include "profiler/recorder/sink/script_locations.hpp"
#include "profiler/recorder/sink/wake_delays.hpp"

namespace callsift {

/// Processes and modules enter through an AddressSpace, stacks through a StackPath, and threads,
/// with their samples and the kernel's counters, through a ThreadEntry.
struct Sink {
  Sink(int descriptor, Run settings, SamplingFacts facts)
      : run(std::move(settings)), journal(descriptor), calibration(journal, std::move(facts)) {}

  Run run;
  Journal journal;
  MappedFiles files;
  ScriptLocations scripts{journal};
  CpuCalibration calibration;
  CpuSpeed speed;
  BriefThreads brief_threads{journal};
  WakeHistory wakes;
  LinkLog links{journal};
  /// What several processes wait on, by the key that their agents give it.
  std::unordered_map<std::uint64_t, WaitObjectId> shared_objects;
};

}  // namespace callsift

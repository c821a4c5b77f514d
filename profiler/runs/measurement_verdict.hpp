// Puts together the verdict on a measurement, from its conditions, its samples and its binaries.
#pragma once

#include "profiler/os/cpu_list.hpp"
#include "profiler/recorder/final_files.hpp"
#include "profiler/runs/machine/machine_watch.hpp"
#include "symbolizer/options.hpp"

namespace callsift {

/// Whether a higher -F would give such a run more samples, on this machine.
bool can_sample_faster(const Profile& profile);

/// Starts to watch `cpus`, or all, for a recording that is about to begin.
Judge judge_from_now(const CpuList& cpus = {}, const symbolizer::Options& options = {},
                     const std::vector<pid_t>& running = {});

/// Notes on timed runs of the executable at `program`; none if they are sound.
Notes judge_runs(const Conditions& conditions, const std::string& program);

/// The same for recorded runs, with what one recording's `notes` say of anything else.
Notes judge_recordings(const Conditions& conditions, const Notes& notes);

}  // namespace callsift

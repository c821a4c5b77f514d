// A recording of processes that were already running.
#pragma once

#include <sys/types.h>

#include <vector>

#include "profiler/recorder/final_files.hpp"
#include "profiler/recorder/sources/outside/outside_source.hpp"

namespace callsift {

class AttachedRun {
 public:
  /// Begins to sample, or throws with every file untouched. `ids` are of processes or threads.
  AttachedRun(const RecordSettings& settings, const std::vector<pid_t>& ids, bool with_children);

  const std::vector<pid_t>& pids() const { return pids_; }
  const OutputFiles& files() const { return files_; }

  /// Records until the processes have ended, a limit is reached, or a signal asks for an end.
  void record();
  FinalFiles write_final_files(const Judge& judge) {
    return callsift::write_final_files(session_, files_, judge, std::move(early_));
  }

 private:
  bool has_targets() const;
  std::vector<pid_t> earlier_descendants(pid_t pid) const;

  std::vector<pid_t> pids_;
  Descriptor termination_;
  OutputFiles files_;
  Session session_;
  OutsideSource outside_;
  EarlyOpening early_;
};

}  // namespace callsift

// Runs a program under `callsift record`, as a user would, and reads the recording back.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "formats/recording/reader.hpp"
#include "profiler/runs/single_run.hpp"

namespace callsift {

/// Keeps the recordings in a temporary folder, which goes with it.
class RecordingChild {
 public:
  /// While `signals` are held, none can end this process with the folder still there.
  explicit RecordingChild(const HeldSignals& signals);
  RecordingChild(const RecordingChild&) = delete;
  RecordingChild& operator=(const RecordingChild&) = delete;
  ~RecordingChild();

  /// The command that records `program` with these flags of `record`.
  std::vector<std::string> command(const std::vector<std::string>& flags,
                                   const std::vector<std::string>& program) const;

  /// Reads and removes the recording of the run that has just ended, and puts the program's own
  /// duration in `outcome`. Throws, saying why, if the program was not recorded. A copy goes to
  /// `keep_as`, unless that is empty.
  Profile take_recording(RunOutcome& outcome, SampleDetail detail,
                         const std::filesystem::path& keep_as = {}) const;

 private:
  std::filesystem::path folder_;
};

/// Throws std::runtime_error, with the way out, if the agent is known to be kept out of `program`.
void require_enterable(const std::string& program);

}  // namespace callsift

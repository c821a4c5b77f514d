// A recording of a program that the recorder starts itself.
#pragma once

#include "profiler/recorder/final_files.hpp"
#include "profiler/recorder/sources/agent/agent_source.hpp"
#include "profiler/recorder/sources/installed_files.hpp"
#include "profiler/recorder/sources/outside/outside_source.hpp"
#include "profiler/recorder/start/launch.hpp"

namespace callsift {

class LaunchedRun {
 public:
  /// Starts the program, or throws with every earlier file untouched.
  LaunchedRun(const RecordSettings& settings, const std::vector<std::string>& command);

  pid_t pid() const { return program_.pid; }
  const OutputFiles& files() const { return files_; }

  /// Records until the program ends or a limit is reached. Throws, saying why, if nothing could
  /// sample it.
  void record();
  FinalFiles write_final_files(const Judge& judge) {
    return callsift::write_final_files(session_, files_, judge);
  }

  bool has_ended() const { return ending_.exit_status.has_value(); }
  int killing_signal() const { return ending_.signal; }
  /// Waits for the program, passing signals on. Returns its status as a shell reports it.
  int wait();
  /// After `write_final_files`: puts the files back if the recording has since been deleted. One
  /// that was moved or replaced was whole by then, so that is left be. Returns a sentence if they
  /// moved.
  std::optional<std::string> deliver_again();

 private:
  void sample_from_outside(pid_t pid);
  /// False once there is no child left.
  bool reap();

  const RecordSettings& settings_;
  std::string name_;
  // These may find that the program must run without us, so they leave signals as they were.
  AgentLibrary library_;
  Listener listener_;
  SignalRelay relay_;
  OutputFiles files_;
  Session session_;
  OutsideSource outside_;
  AgentSource agent_;
  bool is_sampled_from_outside_ = false;
  std::optional<Note> outside_refusal_;
  Launched program_;
  Ending ending_;
};

}  // namespace callsift

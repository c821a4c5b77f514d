// One recording from start to end, whoever started the program: drives its sources on time, keeps
// the file fresh, and starts and stops as it was told to.
#pragma once

#include "profiler/recorder/output_files.hpp"
#include "profiler/recorder/settings.hpp"
#include "profiler/recorder/sink/sink.hpp"
#include "profiler/recorder/sources/pacing.hpp"
#include "profiler/recorder/sources/source.hpp"

namespace callsift {

/// How the program ended, as far as is known.
struct Ending {
  std::uint64_t time_ns = 0;
  std::optional<int> exit_status;
  int signal = 0;  // that killed it
  std::uint64_t tree_cpu_ns = 0;
  bool goes_on = false;  // it is we who leave
};

class Session {
 public:
  Session(const RecordSettings& settings, OutputFiles& files, SamplingFacts facts);

  /// Before `begin`. It must last for as long as the session is used.
  void add(Source& source) { sources_.push_back(&source); }
  /// `root` is the program, which began at `start_ns`.
  void begin(Process root, std::uint64_t start_ns);
  /// The same for a program that was already running.
  void begin_midway(Process root);
  /// Waits until there is work, `descriptor` is readable or `latest_ns` has come, and does the
  /// work. True if it is readable.
  bool serve(int descriptor, std::uint64_t latest_ns = UINT64_MAX);
  /// Starts or stops sampling, as the user asks. Returns the recording's path.
  std::string control(bool starts);
  /// Brings the file up to date.
  void checkpoint(std::uint64_t now_ns);
  /// Stops sampling and completes the file, except for its names.
  void end(const Ending& ending);

  /// There will be a recording, so it takes its name. `admit` implies this.
  void mark_entered();
  /// A source has met a program image. Sets its `pid_reuse`, and says whether to sample it.
  bool admit(Process& process, bool follows_exec = false);
  /// Before that, for a process that `asker` has no earlier program of. As Source::end_at_exec.
  std::optional<ThreadCounters> end_earlier_image(pid_t pid, const Source& asker);
  /// A process has ended, by `signal` unless that is 0.
  void saw_end(const Process& process, int signal, bool has_failed);

  const RecordSettings& settings() const { return settings_; }
  Sink& sink() { return sink_; }
  /// Those that any source is recording.
  std::vector<const Process*> processes() const;
  bool has_begun() const { return root_.pid != 0; }
  const Process& root() const { return root_; }
  pid_t root_pid() const { return static_cast<pid_t>(root_.pid); }
  Mode mode() const { return mode_; }
  /// Whether a limit or a failure has ended the recording.
  bool is_over() const { return mode_ == Mode::finished; }
  bool was_entered() const { return was_entered_; }
  /// A sentence on why the file is not whole, or empty.
  const std::string& failure() const { return failure_; }

 private:
  bool selects(const Process& process) const;
  void set_mode(Mode mode, std::uint64_t now_ns);
  std::uint64_t next_change_ns() const;
  void keep_time();
  void note_survivors();

  const RecordSettings& settings_;
  OutputFiles& files_;
  Sink sink_;
  std::vector<Source*> sources_;
  Mode mode_ = Mode::paused;
  Pacing pacing_;
  std::string failure_;
  Process root_;
  int root_signal_ = 0;
  std::map<std::uint32_t, std::uint32_t> uses_of_pid_;
  bool was_entered_ = false;
  bool has_selected_any_ = false;
  bool saw_everything_ = true;
  bool was_full_ = false;
  std::uint64_t checkpoint_due_ns_ = 0;
  std::optional<std::uint64_t> start_due_ns_;
  std::uint64_t resumed_ns_ = 0;
  std::uint64_t recorded_ns_ = 0;  // before that
};

}  // namespace callsift

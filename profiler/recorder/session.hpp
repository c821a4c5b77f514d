// One recording from start to end, whoever started the program: answers callers, drains on time,
// keeps the file fresh, and starts and stops as it was told to.
#pragma once

#include "profiler/recorder/output_files.hpp"
#include "profiler/recorder/sources/agent/agent_source.hpp"
#include "profiler/recorder/sources/pacing.hpp"

namespace callsift {

/// How the program ended, as far as is known.
struct Ending {
  std::uint64_t time_ns = 0;
  std::optional<int> exit_status;
  int signal = 0;  // that killed it
  std::uint64_t tree_cpu_ns = 0;
};

class Session {
 public:
  /// `preload` is how LD_PRELOAD is to name the agent.
  Session(const RecordSettings& settings, OutputFiles& files, Listener& listener,
          const std::string& preload);

  /// What the program is to find in its environment.
  const protocol::Terms& terms() const { return terms_; }

  /// `root` is the program, which began at `start_ns`.
  void begin(Process root, std::uint64_t start_ns);
  void expect_unseen_root() { tree_.expect_unseen_root(); }
  /// Under a bare preload: the first caller is the program, and is told `message`.
  void begin_with_first_caller(std::string message);

  /// Waits until there is work or `descriptor` is readable, and does the work. True for the latter.
  bool serve(int descriptor);

  /// Whether a limit or a failure has ended the recording.
  bool is_over() const { return tree_.mode() == protocol::Mode::finished; }
  bool was_entered() const { return was_entered_; }
  bool root_has_old_libc() const { return root_has_old_libc_; }
  bool has_root() const { return tree_.contains(static_cast<pid_t>(root_.pid)); }
  /// Serves, briefly, until the children that have been started have reported. Then says whether
  /// any process is left or is still expected.
  bool goes_on();
  bool has_processes() const { return !tree_.empty(); }
  bool expects_children() const { return tree_.expects_children(); }
  void await_orphans() { tree_.await_orphans(); }
  /// Preloaded processes that are exiting, and wait for the files.
  std::vector<Caller> take_leavers() { return std::exchange(leavers_, {}); }
  /// Brings the file up to date.
  void flush() { checkpoint(monotonic_ns()); }

  /// Stops sampling and completes the file, except for its names.
  void end(const Ending& ending);

  RecordingContext& recording() { return recording_; }
  /// A sentence on why the file is not whole, or empty.
  const std::string& failure() const { return failure_; }

 private:
  void answer(Caller caller);
  bool hear_callers_and_retire(const std::vector<pid_t>& ended);
  bool serve_until(int descriptor, std::uint64_t latest_ns);
  void admit(Caller caller);
  void turn_away(const Caller& caller);
  void control(const Caller& caller);
  void set_mode(protocol::Mode mode, std::uint64_t now_ns);
  std::uint64_t next_change_ns() const;
  void keep_time();
  void checkpoint(std::uint64_t now_ns);
  void note_survivors();

  RecordingContext recording_;
  OutputFiles& files_;
  Listener& listener_;
  ProcessTree tree_;
  Pacing pacing_;
  protocol::Terms terms_;
  std::string greeting_;
  std::string failure_;
  Process root_;
  Run run_;
  std::vector<Caller> leavers_;
  bool is_preloaded_ = false;
  bool was_entered_ = false;
  bool root_has_old_libc_ = false;
  bool saw_everything_ = true;
  bool was_full_ = false;
  std::uint64_t checkpoint_due_ns_ = 0;
  std::optional<std::uint64_t> start_due_ns_;
  std::uint64_t resumed_ns_ = 0;
  std::uint64_t recorded_ns_ = 0;  // before that
};

}  // namespace callsift

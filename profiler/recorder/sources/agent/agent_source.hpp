// The source whose samples come from libcallsift.so: answers the agents that call, admits their
// processes, and drops those that end.
#pragma once

#include <functional>
#include <map>

#include "profiler/recorder/session.hpp"
#include "profiler/recorder/sources/agent/clocks/clocks.hpp"
#include "profiler/recorder/sources/agent/recorded_process.hpp"

namespace callsift {

class AgentSource final : public Source {
 public:
  /// For the programs that the agent cannot enter. The last two throw std::runtime_error if they
  /// cannot.
  struct StandIn {
    std::function<void()> drain;
    std::function<void(Task)> await_exec;
    std::function<void(pid_t)> attach;
  };

  /// `preload` is how LD_PRELOAD is to name the agent.
  AgentSource(Session& session, Listener& listener, const std::string& preload, StandIn stand_in);

  void set_mode(Mode mode, std::uint64_t now_ns) override;
  void add_descriptors(std::vector<pollfd>& watched) const override;
  void serve(std::span<const pollfd> polled) override;
  void drain() override;
  void add_watched(std::vector<WatchedProcess*>& watched) override;
  void checkpoint(std::uint64_t now_ns) override;
  std::optional<ThreadCounters> end_at_exec(pid_t pid) override;
  void add_processes(std::vector<const Process*>& all) const override;
  void saw_program_end() override;

  /// What the program is to find in its environment.
  const protocol::Terms& terms() const { return terms_; }
  /// The program that was started cannot be entered, but may run one that can.
  void expect_unseen_root() { root_is_unseen_ = true; }
  /// Under a bare preload: the first client is the program, and is told `message`.
  void begin_with_first_client(std::string message) { greeting_ = std::move(message); }

  bool root_has_old_libc() const { return root_has_old_libc_; }
  /// These two count what the stand-in has too.
  bool has_root() const;
  bool has_processes() const { return !session_.processes().empty(); }
  /// Whether a process has started a child that has not yet reported to us.
  bool expects_children() const;
  /// Serves, briefly, until those have reported. Then says whether any process is left or is still
  /// expected.
  bool goes_on();
  /// Has each process whose parent is not among us ask for the files at its exit.
  void await_orphans();
  /// Preloaded processes that are exiting, and wait for the files.
  std::vector<Client> take_exiting() { return std::exchange(exiting_, {}); }

 private:
  struct Children {
    // Each less those that have reported.
    std::int64_t forks = 0;
    std::int64_t spawns = 0;
    std::uint64_t unheard_forks = 0;

    void add(const protocol::Header& header);
  };

  Children children() const;
  bool hear_clients_and_retire(const std::vector<pid_t>& ended);
  void answer(Client client);
  protocol::Reply first_reply(const Client& client);
  void admit(Client& client);
  void turn_away(const Client& client);
  void call_stand_in(const Client& client);
  std::optional<protocol::ThreadCounts> end_earlier_image(const Client& client);
  bool may_follow_unseen_program(const Client& client) const;
  /// Where the system gives no descriptors for that.
  std::vector<pid_t> ended_unheard() const;
  /// Stops recording a process that may live on, if it was being recorded.
  void release(pid_t pid);
  void retire(pid_t pid);
  void update_cost();

  Session& session_;
  Sink& sink_;
  Listener& listener_;
  StandIn stand_in_;

  protocol::Terms terms_;
  std::unique_ptr<SharedByAll> shared_;  // only with switches
  std::optional<std::string> greeting_;  // only under a bare preload
  std::map<pid_t, RecordedProcess> processes_;
  std::vector<Client> exiting_;
  bool was_called_ = false;
  bool root_is_unseen_ = false;
  bool root_has_old_libc_ = false;
  Children retired_children_;  // not counting those of living processes
  OwnCost reported_cost_;
  OwnCost retired_cost_;
};

}  // namespace callsift

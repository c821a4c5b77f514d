// A real process, with no agent in it, is watched from outside.
#include <gmock/gmock.h>
#include <sys/wait.h>

#include <csignal>

#include "profiler/binaries/naming.hpp"
#include "profiler/recorder/process/exit_watch.hpp"
#include "profiler/recorder/sources/looks/watched_process.hpp"
#include "tests/unit/recorder/test_session.hpp"

extern "C" [[gnu::noinline]] void wait_for_a_byte(int line) {
  char byte = 0;
  if (read(line, &byte, 1) < 0) _exit(1);
}

extern "C" [[gnu::noinline]] void be_the_child(int line) {
  wait_for_a_byte(line);
  _exit(0);
}

namespace callsift {
namespace {

/// Takes no samples, and only has one thread looked at.
class OutsideSource final : public Source {
 public:
  OutsideSource(Session& session, const Process& process)
      : sink_(session.sink()),
        space_(sink_, process, static_cast<pid_t>(process.pid)),
        task_{space_.pid(), space_.pid()} {}

  void set_mode(Mode mode, std::uint64_t now_ns) override {
    const ThreadCounters counters = read_counters(task_).value();
    if (mode == Mode::sampling) {
      entry_.emplace(sink_, Thread{space_.id(), space_.process().pid}, counters,
                     counters.running_ns);
      watched_.threads = {&watch_.emplace(sink_, *entry_, task_, task_.tid)};
      return;
    }
    watch_->end_looks(now_ns, true);
    entry_->saw_counters(counters);
    watch_->timeline().close(space_.process().name);
    entry_->close(true);
  }
  void drain() override {}
  void add_watched(std::vector<WatchedProcess*>& watched) override { watched.push_back(&watched_); }
  void checkpoint(std::uint64_t now_ns) override { watch_->checkpoint(now_ns); }

  bool has_found_wait() const { return watch_->wait() != nullptr; }

 private:
  Sink& sink_;
  AddressSpace space_;
  Task task_;
  PythonProcess python_{sink_, space_};
  WatchedProcess watched_{{sink_, space_, python_}};
  std::optional<ThreadEntry> entry_;
  std::optional<ThreadWatch> watch_;
};

std::vector<std::string> functions_of(const Profile& profile, StackId stack) {
  std::vector<std::string> names;  // innermost first
  for (; stack != kNone; stack = profile.stacks[stack].caller) {
    const Location& location = profile.locations[profile.stacks[stack].location];
    names.push_back(profile.functions[location.frames.front().function].name);
  }
  return names;
}

using LooksTest = SessionTest;

TEST_F(LooksTest, AProcessWithoutTheAgentIsFoundWhereItWaits) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  const Descriptor reading(ends[0]), writing(ends[1]);
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    close(ends[1]);  // so that it ends with the test
    be_the_child(ends[0]);
  }
  const ExitWatch exit(child, {});

  Process process = describe_process(child).process;
  OutsideSource source(session, process);
  session.add(source);
  session.begin(process, monotonic_ns());
  ASSERT_TRUE(session.admit(process));
  const std::uint64_t deadline_ns = monotonic_ns() + 10'000 * kMs;
  while (!source.has_found_wait() && monotonic_ns() < deadline_ns) session.serve(-1);
  for (const auto end_ns = monotonic_ns() + 200 * kMs; monotonic_ns() < end_ns;) session.serve(-1);
  session.end({.time_ns = monotonic_ns()});

  kill(child, SIGKILL);
  siginfo_t ignored{};
  waitid(P_PID, child, &ignored, WEXITED | WNOWAIT);
  EXPECT_EQ(exit.killing_signal(), SIGKILL);
  waitpid(child, nullptr, 0);

  Profile profile = read_back();
  EXPECT_THAT(wording_of(profile.notes), testing::IsEmpty());
  name_profile(profile, session.sink().files.open_modules());
  std::uint64_t placed_ns = 0;
  for (const Sample& sample : profile.samples) {
    if (sample.state != State::blocked || sample.end != StackEnd::root) continue;
    const std::vector<std::string> names = functions_of(profile, sample.stack);
    const auto known = std::ranges::find(names, "wait_for_a_byte");
    if (known != names.end() && known[1] == "be_the_child" &&
        std::ranges::count(names, "main") == 1) {
      placed_ns += sample.weight;
    }
  }
  EXPECT_GE(placed_ns, 180 * kMs);
}

}  // namespace
}  // namespace callsift

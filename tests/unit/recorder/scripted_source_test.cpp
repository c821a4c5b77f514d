// A source that is not the agent, and has no process behind it, drives a whole session.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <csignal>
#include <deque>
#include <map>

#include "profiler/recorder/process/address_space.hpp"
#include "profiler/recorder/sink/stack_path.hpp"
#include "profiler/recorder/sink/thread_entry.hpp"
#include "tests/unit/recorder/test_session.hpp"

namespace callsift {
namespace {

using testing::ElementsAre;

// Above any real ones.
constexpr std::uint32_t kServer = 1'000'000'001;
constexpr std::uint32_t kWorker = 1'000'000'002;
constexpr std::uint64_t kBias = 0x7000'0000;

struct Step {
  std::vector<std::uint64_t> stack;  // outermost first
  int times = 1;
  std::uint64_t weight_ms = 4;
  State state = State::running;
  StackEnd end = StackEnd::root;
};

struct ScriptedProcess {
  Process process;
  std::vector<Step> steps;
  ThreadCounters at_end;  // its time counts from the start
  int signal = 0;
};

const ScriptedProcess kScript[] = {
    {{.pid = kServer, .name = "server"},
     {{{0x10, 0x20}, 75}, {{0x10, 0x30}, 25}, {{0x10, 0x40}, 1, 120, State::blocked}},
     {600 * kMs, 400 * kMs, 50 * kMs, 7, 2}},
    {{.pid = kWorker, .parent_pid = kServer, .name = "worker"},
     {{{0x20}, 125, 4, State::running, StackEnd::too_deep}},
     {1000 * kMs, 1000 * kMs},
     SIGSEGV}};

/// Plays the script the first time that it is drained while it samples.
class ScriptedSource final : public Source {
 public:
  explicit ScriptedSource(Session& session) : session_(session) { session.add(*this); }

  void set_mode(Mode mode, std::uint64_t) override { modes.push_back(mode); }
  void checkpoint(std::uint64_t) override {}
  void drain() override {
    if (session_.mode() != Mode::sampling || std::exchange(has_played, true)) return;
    for (const ScriptedProcess& script : kScript) play(script);
  }

  std::vector<Mode> modes;
  bool has_played = false;

 private:
  void play(ScriptedProcess script) {
    if (!session_.admit(script.process)) return;
    Sink& sink = session_.sink();
    const std::uint64_t start_ns = sink.journal.origin_ns();
    AddressSpace space(sink, script.process, 1);
    MappedModule& module = space.add_module({kBias, kBias, kBias + 0x1000}, "/no/such/library.so",
                                            std::array<std::uint8_t, 2>{0xab, 0xcd});
    ThreadEntry thread(sink, {space.id(), script.process.pid, "main"}, {start_ns}, 0);
    thread.cpu_tally().has_timer = false;
    for (const Step& step : script.steps) {
      StackPath path;
      for (const std::uint64_t address : step.stack) {
        path.push(space.location({unwinder::Instruction{kBias + address}, 0}, &module));
      }
      const PlacedStack place = path.enter(sink.journal, step.end);
      for (int time = 0; time < step.times; ++time) {
        thread.add({.time_ns = start_ns,
                    .weight = step.weight_ms * kMs,
                    .stack = place.stack,
                    .state = step.state,
                    .end = place.end});
      }
    }
    script.at_end.time_ns += start_ns;
    thread.saw_counters(script.at_end);
    thread.close(true);
    sink.journal.note(script.process, make_note("thinned", script.process.name));
    session_.saw_end(script.process, script.signal, script.signal != 0);
  }

  Session& session_;
};

/// By process, state and stack. Times are in milliseconds.
std::map<std::string, std::uint64_t> weights(const Profile& profile) {
  constexpr std::array kStates = {"running", "blocked", "runnable", "voluntary", "involuntary"};
  std::map<std::string, std::uint64_t> sums;
  for (const Sample& sample : profile.samples) {
    std::string frames;
    for (StackId id = sample.stack; id != kNone; id = profile.stacks[id].caller) {
      const Location& at = profile.locations[profile.stacks[id].location];
      frames.insert(0, at.label.empty() ? fmt::format(" {:x}", at.address) : ' ' + at.label);
    }
    const Process& process = profile.processes[profile.threads[sample.thread].process];
    sums[fmt::format("{} {}{}", process.name, kStates.at(static_cast<int>(sample.state)),
                     frames)] += sample.weight / (sample.state <= State::runnable ? kMs : 1);
  }
  return sums;
}

class ScriptedSourceTest : public SessionTest {
 protected:
  void begin() { session.begin(kScript[0].process, monotonic_ns()); }
  Profile play_to_end(std::uint64_t tree_cpu_ms) {
    while (!source.has_played) session.serve(-1);
    const std::uint64_t end_ns = session.sink().journal.origin_ns() + 1000 * kMs;
    session.end({.time_ns = end_ns, .exit_status = 0, .tree_cpu_ns = tree_cpu_ms * kMs});
    return read_back();
  }

  ScriptedSource source{session};
};

TEST_F(ScriptedSourceTest, ItsProcessesThreadsAndModulesAreRecorded) {
  begin();
  const Profile profile = play_to_end(1400);
  EXPECT_THAT(profile.processes, ElementsAre(kScript[0].process, kScript[1].process));
  EXPECT_THAT(profile.threads,
              ElementsAre(Thread{0, kServer, "main", 0, 600 * kMs, 400 * kMs, 50 * kMs, 7, 2},
                          Thread{1, kWorker, "main", 0, 1000 * kMs, 1000 * kMs}));
  EXPECT_THAT(profile.modules, ElementsAre(Module{"/no/such/library.so", "abcd"}));
  EXPECT_EQ(profile.mappings.size(), 2U);
  EXPECT_EQ(profile.run.duration_ns, 1000 * kMs);
  EXPECT_EQ(profile.run.failed_children, 1U);
  EXPECT_TRUE(profile.run.finished && !profile.run.partial);
  EXPECT_THAT(source.modes, ElementsAre(Mode::sampling, Mode::finished));
}

TEST_F(ScriptedSourceTest, WhatTheKernelCountedAndNoSamplePlacedIsARemainder) {
  begin();
  const std::map<std::string, std::uint64_t> expected{
      {"server running 10 20", 300},        {"server running 10 30", 100},
      {"server running [unsampled]", 200},  // of processes that it never saw
      {"server blocked 10 40", 120},        {"server blocked [unplaced]", 30},
      {"server runnable [unplaced]", 50},   {"server voluntary [unplaced]", 7},
      {"server involuntary [unplaced]", 2}, {"worker running [truncated] 20", 500},
      {"worker running [unsampled]", 500}};
  EXPECT_EQ(weights(play_to_end(1600)), expected);
}

TEST_F(ScriptedSourceTest, NotesOfOneKindOnManyProcessesBecomeOne) {
  begin();
  const Notes notes = play_to_end(1400).notes;
  ASSERT_THAT(
      wording_of(notes),
      ElementsAre(
          "Sampling took over a twentieth of a thread's time in 'server', so it was thinned out. "
          "The samples that were kept weigh more. This holds for 2 processes: 'server', 'worker'.",
          "The child 'worker' was killed by SIGSEGV (Segmentation fault)."));
  EXPECT_TRUE(is_of(notes[0], "thinned") && is_of(notes[1], "child_killed"));
  EXPECT_EQ(notes[1].subject, "worker");
  EXPECT_THAT(notes[1].figures, ElementsAre(SIGSEGV));
}

TEST_F(ScriptedSourceTest, ItIsStartedLateAndNarrowedLikeAnyOther) {
  settings.delay = std::chrono::milliseconds(30);
  settings.selects_process = [](const std::string& name) { return name == "worker"; };
  const std::uint64_t before_ns = monotonic_ns();
  begin();
  EXPECT_THAT(source.modes, ElementsAre());
  const Profile profile = play_to_end(1400);
  EXPECT_GE(session.sink().journal.origin_ns(), before_ns + 30 * kMs);
  EXPECT_THAT(profile.processes, ElementsAre(kScript[1].process));
  EXPECT_TRUE(profile.run.partial);
}

}  // namespace
}  // namespace callsift

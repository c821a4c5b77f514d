// Walks the copies of stacks that one process's samples bring. Where a stack is deeper than its
// copy, the rest is read from the process a moment later, and joined on once later readings vouch
// for it.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <unordered_set>
#include <vector>

#include "profiler/recorder/sources/outside/perf/records.hpp"
#include "profiler/recorder/sources/outside/stacks/joint_history.hpp"
#include "profiler/recorder/sources/outside/stacks/sampled_memory.hpp"
#include "profiler/recorder/sources/outside/stacks/script_weaver.hpp"
#include "profiler/recorder/sources/outside/stacks/work_check.hpp"
#include "profiler/recorder/x86_64/call_targets.hpp"

namespace callsift {

/// The frame at which a stack leaves its copy.
struct Joint {
  JointHistory history;
  std::size_t reach = 1 << 16;  // how many bytes of stack its callers have needed
};

/// What became of the reading that followed some samples.
struct JointReading {
  Joint* joint = nullptr;
  std::optional<std::uint64_t> number;  // in the joint's history, if it found callers
  bool is_late = false;
};

struct WalkedStack {
  std::vector<LocationId> locations;  // outermost first
  StackEnd end = StackEnd::root;
  /// Of a stack that goes on beyond its copy.
  std::shared_ptr<const JointReading> reading;
  std::size_t overlap = 0;           // how many of `locations` are callers of the joint
  std::optional<ScriptClues> clues;  // if it is running a script
};

class SampleStacks {
 public:
  SampleStacks(CodeMap& code, AddressSpace& space, PythonProcess& python, bool stacks);

  /// It has no locations if the thread had no user stack just then, as in `exec` and `exit`; or if
  /// it was in unknown code, and a full ring `may_lack_code`.
  WalkedStack walk(Task task, const ClockFired& sample, bool may_lack_code);

  /// Reads what lies beyond the copies that have lately been walked. False if there were none.
  bool read_callers();
  /// Why that was refused, or 0.
  int refusal() const { return refusal_; }

  /// Makes it whole, if the readings so far allow.
  void join(WalkedStack& stack, std::uint64_t sampled_ns) const;

  void read_script(Task task, ScriptReadings& readings) { readings.read(scripts_, task); }
  WovenSample weave(const WalkedStack& stack, const ScriptClues& clues, std::uint64_t time_ns,
                    ScriptReadings& readings, LocationId unread);
  /// Of all that were woven so far, since a brief thread has few of its own.
  bool has_many_unread() const { return unread_samples_ > 10 + woven_samples_ / 50; }

 private:
  struct Wanted {
    Task task;
    unwinder::Registers registers;
    std::uint64_t address;                  // of the first word beyond the copy that the walk needs
    std::vector<std::uint64_t> as_sampled;  // the words there, if the copy had them
    std::shared_ptr<JointReading> reading;  // null if no sample waits for it
    int rounds_left = 0;
  };

  void find_joint(Task task, const ClockFired& sample, std::size_t depth, WalkedStack& stack);
  void find_goroutine(Task task, const unwinder::Registers& registers, std::uint64_t record,
                      unwinder::Frame callee, WalkedStack& stack);
  void want(std::pair<std::uint64_t, std::uint64_t> key, const Wanted& anew, WalkedStack& stack);
  std::optional<std::uint64_t> try_reading(Joint& joint, const Wanted& wanted);
  bool are_plausible(std::span<const unwinder::Frame> frames, const Wanted& wanted);
  std::vector<LocationId> locations_of(std::span<const unwinder::Frame> frames);
  std::vector<cpython::Native> kinds_of(std::span<const LocationId> locations) const;

  CodeMap& code_;
  AddressSpace& space_;
  PythonProcess& python_;
  RemotePython scripts_{python_};
  std::unordered_map<LocationId, cpython::Native> kinds_;  // but for `other`
  std::unordered_set<LocationId> in_greenlet_;
  SavedRegisters saved_;
  LiveWords live_;
  ScriptWeaver weaver_{scripts_};
  std::uint64_t woven_samples_ = 0;
  std::uint64_t unread_samples_ = 0;
  bool stacks_;
  SampledMemory memory_;
  WorkCheck work_;
  std::map<std::pair<std::uint64_t, std::uint64_t>, Joint> joints_;  // by address and function
  std::map<Joint*, Wanted> wanted_;
  std::map<std::pair<std::uint64_t, std::uint64_t>, CallFit> calls_;
  bool have_any_changed_ = false;
  bool has_read_ = false;
  int refusal_ = 0;
};

}  // namespace callsift

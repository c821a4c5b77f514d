// Finds out, from outside and without a signal, where a blocked thread is and what it waits for.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "profiler/recorder/process/python/remote_python.hpp"
#include "profiler/recorder/process/remote_process.hpp"
#include "profiler/recorder/sink/stack_path.hpp"
#include "unwinder/walk.hpp"

namespace callsift {

struct Wait {
  PlacedStack place;
  std::optional<WaitKind> kind;
  std::uint64_t address = 0;
  WaitObjectId object = kNone;
  std::uint64_t call_id = 0;  // of the wrapped call that is timing it, or 0
  bool in_openmp = false;
  bool is_short = false;  // that call is, so far
  Cause cause = Cause::unknown;
  pid_t joined = 0;  // the own number of the thread whose end it may be waiting for
};

/// What a look found a thread doing. A ready thread is on a CPU, or waits for one.
enum class RunState : std::uint8_t { unknown, blocked, ready };

struct Sighting {
  RunState run_state = RunState::unknown;
  std::optional<Wait> wait;  // of a blocked thread that could be placed
};

/// `system_call` is the thread's /proc file of that name.
RunState run_state_of(const TaskFile& system_call);

/// A call that a source inside the process is timing.
struct TimedCall {
  std::uint64_t id = 0;  // 0 outside one
  std::uint64_t function = 0;
  std::uint64_t object = 0;
  std::optional<WaitKind> kind;
  bool is_short = false;              // so far; that source's own sampling stands for those
  std::uint64_t key = 0;              // of an object that processes share
  std::function<std::string()> name;  // of one that is a file, a pipe or a peer
  pid_t holder = 0;                   // of a file's lock, by its own number
};

class WaitReader {
 public:
  WaitReader(Sink& sink, AddressSpace& space, PythonProcess& python)
      : journal_(sink.journal),
        space_(space),
        stacks_(sink.run.stacks),
        process_(space),
        python_(python) {}

  /// For a process that has no agent, so that nothing but the looks sees its waits.
  void do_without_wrappers(std::function<Note()> explain_refusal) {
    explain_refusal_ = std::move(explain_refusal);
    process_.seeks_fiber_root = true;
  }
  bool has_wrappers() const { return !explain_refusal_; }

  /// The return address at the base of a fiber.
  void set_fiber_root(std::uint64_t address) { process_.fiber_root = address; }

  /// `has_run` says whether the thread has been on a CPU since just before this call, in which case
  /// its stack means nothing.
  Sighting look(Task task, const TaskFile& system_call, const std::function<TimedCall()>& read_call,
                const std::function<bool()>& has_run);

  /// For walking on, after a look that found a whole stack.
  RemoteProcess& process() { return process_; }
  unwinder::RuleCache& rules() { return *rules_; }

  struct Owner {
    pid_t tid = 0;  // as its own process numbers it; 0 if there is none
    bool may_be_foreign = false;
  };
  /// Who holds a pthread mutex, or writes under a read-write lock.
  Owner owner_of(Task task, WaitKind kind, std::uint64_t lock);
  bool is_gil(std::uint64_t address) const { return space_.is_gil(address); }
  RemotePython& scripts() { return scripts_; }
  /// Where a running thread's script is, without native frames.
  std::optional<PlacedStack> place_in_script(Task task);
  /// Enters the frames in `room_for_walk`, which stand still, with those of the script among them.
  PlacedStack place_caller(Task task, unwinder::Walk walk, cpython::Caller caller);
  WaitObjectId object(WaitKind kind, std::uint64_t address) {
    return space_.wait_object(kind, address);
  }
  WaitObjectId object(const TimedCall& call) {
    return call.kind && call.name ? space_.named_object(*call.kind, call.name(), call.key)
                                  : space_.wait_object(call.kind, call.object, call.key);
  }

 private:
  using Position = std::pair<std::uint64_t, std::uint64_t>;  // stack pointer and instruction

  unwinder::Walk walk(std::uint64_t stack_pointer, std::uint64_t instruction);
  bool runs_script(unwinder::Walk walk);
  PlacedStack enter(std::span<const LocationId> locations, StackEnd end);
  Wait place(unwinder::Walk walk, const std::optional<ScriptStack>& script, const TimedCall& call);
  std::optional<Wait> find_wait(Task task, Position position, const TimedCall& call,
                                const std::function<bool()>& has_run);

  void note_no_access(int error);

  Journal& journal_;
  AddressSpace& space_;
  bool stacks_;
  std::function<Note()> explain_refusal_;
  bool has_noted_refusal_ = false;
  RemoteProcess process_;
  PythonProcess& python_;
  RemotePython scripts_{python_};
  std::unique_ptr<unwinder::RuleCache> rules_;
  std::map<Position, Wait> last_seen_at_;  // of waits that no wrapper times
};

}  // namespace callsift

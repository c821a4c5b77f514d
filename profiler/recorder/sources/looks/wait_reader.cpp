#include "profiler/recorder/sources/looks/wait_reader.hpp"

#include <algorithm>
#include <cstdlib>

#include "model/system_files.hpp"
#include "profiler/recorder/rules/x86_64/go_chain.hpp"
#include "profiler/recorder/sources/looks/blocked_call.hpp"
#include "profiler/recorder/sources/looks/lock_layouts.hpp"
#include "profiler/recorder/sources/walking.hpp"
#include "profiler/recorder/x86_64/frame_base.hpp"

namespace callsift {
namespace {

using unwinder::Frame;

// A call's number and six arguments, or -1 for a fault; then the stack pointer and the
// instruction. None while it runs.
std::vector<std::uint64_t> numbers_in(char* text) {
  std::vector<std::uint64_t> numbers;
  for (char* next = text;; text = next) {
    const std::uint64_t number = std::strtoull(text, &next, 0);
    if (next == text) return numbers;
    numbers.push_back(number);
  }
}

bool is_openmp(const MappedFile& file) {
  return std::ranges::any_of(std::array{"/libgomp", "/libomp", "/libiomp"}, [&](const char* name) {
    return file.module.path.find(name) != std::string::npos;
  });
}

// TBB sleeps in a node on the waiter's stack. That holds the lock's address, and its type's name
// shows that it is such a node.
std::optional<std::uint64_t> tbb_lock(RemoteProcess& process, std::uint64_t futex,
                                      std::uint64_t stack_pointer) {
  constexpr std::string_view kType = "N3tbb6detail2r110sleep_nodeINS1_15address_contextEEE";
  constexpr std::uint64_t kFutexInNode = 48, kLockInNode = 24, kNearestFrames = 1024;
  if (futex - stack_pointer > kNearestFrames) return std::nullopt;
  const std::uint64_t node = futex - kFutexInNode;
  std::uint64_t methods = 0, type = 0, name = 0, lock = 0;
  std::array<std::uint8_t, kType.size()> text{};
  const bool is_node = process.read(node + kLockInNode, lock) && process.read(node, methods) &&
                       process.read(methods - 8, type) && process.read(type + 8, name) &&
                       read_bytes(process, name, text.data(), text.size()) &&
                       std::ranges::equal(text, kType);
  return is_node ? std::optional(lock) : std::nullopt;
}

}  // namespace

RunState run_state_of(const TaskFile& system_call) {
  char first = 0;
  if (system_call.read(&first, 1) != 1) return RunState::unknown;
  return first == 'r' ? RunState::ready : RunState::blocked;
}

void WaitReader::note_no_access(int error) {
  if (error == ESRCH || error == ENOENT) return;
  const Process& process = space_.process();
  if (std::exchange(has_noted_refusal_, true)) return;
  journal_.note(process, explain_refusal_ ? explain_refusal_()
                                          : make_note("process_unreadable", process.name,
                                                      std::generic_category().message(error)));
}

unwinder::Walk WaitReader::walk(std::uint64_t stack_pointer, std::uint64_t instruction) {
  unwinder::Registers registers = registers_at(instruction, stack_pointer);
  if (!stacks_ || !has_libunwind()) {
    room_for_walk()[0] = innermost_frame(process_, registers);
    return {1, unwinder::Stop::not_walked};
  }
  if (!rules_) rules_ = std::make_unique<unwinder::RuleCache>();
  const auto walked = walk_without_frame_base(process_, *rules_, registers, room_for_walk());
  return GoChain(process_, room_for_walk()).finish(walked, registers);
}

bool WaitReader::runs_script(unwinder::Walk walk) {
  bool runs = false;
  for (const Frame frame : room_for_walk().first(walk.depth)) {
    MappedModule* module = process_.module_of(frame);
    python_.search(module);
    runs = runs || python_.classify(frame, module) == cpython::Native::evaluation;
  }
  return runs;
}

PlacedStack WaitReader::place_caller(Task task, unwinder::Walk walk, cpython::Caller caller) {
  return place(walk, runs_script(walk) ? scripts_.read_caller(task, caller) : std::nullopt, {})
      .place;
}

PlacedStack WaitReader::enter(std::span<const LocationId> locations, StackEnd end) {
  StackPath path;
  for (const LocationId location : locations) path.push(location);
  return path.enter(journal_, end);
}

std::optional<PlacedStack> WaitReader::place_in_script(Task task) {
  const std::optional<ScriptStack> script = scripts_.read_running(task);
  if (!script) return std::nullopt;
  std::vector<LocationId> locations;
  for (const ScriptStack::Entry& entry : script->entries) locations.push_back(entry.location);
  return enter(locations, script->is_cut ? StackEnd::too_deep : StackEnd::root);
}

Wait WaitReader::place(unwinder::Walk walk, const std::optional<ScriptStack>& script,
                       const TimedCall& call) {
  std::uint64_t call_id = call.id;
  std::span<Frame> shown = room_for_walk().first(walk.depth);
  if (call_id != 0) {
    // End in the wrapped function, as the wrapper's own stack will. The agent also has a frame at
    // the root of each thread, but a wrapper's is close to the top.
    const auto near_top = shown.first(std::min<std::size_t>(shown.size(), 8));
    const auto wrapper = std::ranges::find_if(near_top, [&](Frame frame) {
      const MappedModule* module = process_.module_of(frame);
      return module != nullptr && module->file == nullptr;
    });
    if (wrapper != near_top.end()) {
      shown = shown.subspan(wrapper - near_top.begin());
    } else if (walk.stop == unwinder::Stop::root) {
      call_id = 0;  // a `longjmp` has left that call
    }
  }
  if (call_id != 0) shown.front() = innermost_frame(process_, registers_at(call.function));
  Wait wait{.call_id = call_id};
  std::vector<LocationId> locations;
  std::vector<cpython::Native> kinds;
  for (std::size_t index = shown.size(); index-- > 0;) {
    MappedModule* module = process_.module_of(shown[index]);
    locations.push_back(space_.location(shown[index], module));
    if (script) kinds.push_back(python_.classify(shown[index], module));
    // Whose wait it is shows in the innermost frame outside the C library.
    if (module != nullptr && module->file != nullptr &&
        glibc_part(module->file->module.path).empty()) {
      wait.in_openmp = is_openmp(*module->file);
    }
  }
  const auto end = static_cast<StackEnd>(walk.stop);
  space_.jit().saw_walk(end);
  if (script)
    locations = woven({locations, kinds, end != StackEnd::root}, script->entries, script->is_cut);
  wait.place = enter(locations, script && script->is_cut ? StackEnd::too_deep : end);
  return wait;
}

// A wait may end before its stack is safe, and leaving those out would favour long waits. It is
// then taken for the last one that stood at the same instruction and depth.
std::optional<Wait> WaitReader::find_wait(Task task, Position position, const TimedCall& call,
                                          const std::function<bool()>& has_run) {
  constexpr std::size_t kMostPositions = 4096;
  process_.begin_look(task);
  if (!process_.copy_stack(position.first)) {
    if (!process_.is_readable()) note_no_access(errno);
    return std::nullopt;
  }
  if (!has_run()) {
    const unwinder::Walk walked = walk(position.first, position.second);
    const std::optional<ScriptStack> script =
        runs_script(walked) ? scripts_.read_blocked(task) : std::nullopt;
    if ((walked.stop <= unwinder::Stop::not_walked && !script) || !has_run()) {
      const Wait wait = place(walked, script, call);
      if (last_seen_at_.size() == kMostPositions) last_seen_at_.clear();
      if (wait.call_id == 0) last_seen_at_[position] = wait;
      return wait;
    }
  }
  const auto known = call.id == 0 ? last_seen_at_.find(position) : last_seen_at_.end();
  return known != last_seen_at_.end() ? std::optional(known->second) : std::nullopt;
}

Sighting WaitReader::look(Task task, const TaskFile& system_call,
                          const std::function<TimedCall()>& read_call,
                          const std::function<bool()>& has_run) {
  std::array<char, 256> text{};
  if (system_call.read(text.data(), text.size() - 1) < 0) {
    note_no_access(errno);
    return {};
  }
  const std::vector<std::uint64_t> call = numbers_in(text.data());
  if (call.size() < 3 || call.back() == 0) return {RunState::ready};
  const TimedCall timed = read_call();

  std::optional<Wait> found = find_wait(task, {call.end()[-2], call.back()}, timed, has_run);
  if (!found) return {has_run() ? RunState::unknown : RunState::blocked};
  Wait& wait = *found;
  const BlockedCall blocked = describe_call(task, call);
  wait.cause = blocked.cause;
  wait.joined = blocked.joined;
  if (wait.call_id != 0) {
    wait.is_short = timed.is_short;
    wait.kind = timed.kind;
    wait.address = timed.object;
    if (timed.key != 0 || timed.name) {
      wait.object = object(timed);
      return {RunState::blocked, wait};
    }
  } else if (blocked.kind) {
    wait.kind = blocked.kind;
    wait.object = space_.named_object(*blocked.kind, blocked.name);
    return {RunState::blocked, wait};
  } else if (is_futex_wait(call)) {
    wait.kind = WaitKind::futex;
    wait.address = call[1];
    const auto expected = static_cast<std::uint32_t>(call[3]);
    if (const auto lock = has_wrappers() || wait.in_openmp
                              ? std::nullopt
                              : lock_round(process_, call[1], expected)) {
      wait.kind = lock->kind;
      wait.address = lock->address;
    }
  }
  if (wait.kind == WaitKind::futex) {
    const std::optional<std::uint64_t> lock = tbb_lock(process_, wait.address, call.end()[-2]);
    if (lock) space_.park_for(wait.address, *lock);
  }
  wait.object = space_.wait_object(wait.kind, wait.address);
  return {RunState::blocked, wait};
}

WaitReader::Owner WaitReader::owner_of(Task task, WaitKind kind, std::uint64_t lock) {
  // Where glibc has kept them since 2.17: `__owner` and `__kind`, or the writer and `__shared`.
  const bool is_mutex = kind == WaitKind::mutex;
  constexpr std::uint32_t kSharedMutex = 128;
  process_.begin_look(task);
  std::uint64_t owner = 0, flags = 0;
  process_.read(lock + (is_mutex ? 8 : 24), owner);
  process_.read(lock + (is_mutex ? 16 : 28), flags);
  const auto shared = static_cast<std::uint32_t>(flags) & (is_mutex ? kSharedMutex : UINT32_MAX);
  return {static_cast<pid_t>(owner), shared != 0};
}

}  // namespace callsift

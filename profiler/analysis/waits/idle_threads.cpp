#include "profiler/analysis/waits/idle_threads.hpp"

#include <algorithm>
#include <map>

#include "model/excess.hpp"
#include "profiler/analysis/runtime_code.hpp"
#include "profiler/analysis/waits/lock_kinds.hpp"
#include "profiler/analysis/waits/program_frames.hpp"

namespace callsift {
namespace {

bool calls_any(const Profile& profile, StackId stack,
               std::initializer_list<std::string_view> parts) {
  for (const SourceFrame& frame : frames_of(profile, stack)) {
    const Function& function = profile.functions[frame.function];
    if (function.name.starts_with('[')) continue;
    const auto is_in_name = [&](std::string_view part) {
      return function.name.find(part) != std::string::npos;
    };
    if (!is_runtime(profile, function)) return false;
    if (std::ranges::any_of(parts, is_in_name)) return true;
  }
  return false;
}

bool is_idle_wait(const Profile& profile, StackId stack, WaitObjectId id) {
  if (id != kNone && profile.wait_objects[id].kind == WaitKind::reading) {
    const std::string& name = profile.wait_objects[id].name;
    if (name.starts_with("pipe:") || name.starts_with("anon_inode:")) return true;
  }
  if (id == kNone || is_io(profile.wait_objects[id].kind)) {
    return awaits_events(profile, stack) ||
           calls_any(profile, stack, {"join", "wait3", "wait4", "waitid", "waitpid"});
  }
  const WaitRole role = lock_kind(profile, profile.wait_objects[id].kind, {&stack, 1}).role;
  return role == WaitRole::idle || role == WaitRole::unknown;
}

}  // namespace

bool awaits_events(const Profile& profile, StackId stack) {
  return calls_any(profile, stack,
                   {"poll", "select", "accept", "pause", "sigsuspend", "sigwait", "sigtimedwait"});
}

bool is_in_io_call(const Profile& profile, StackId stack) {
  const Location& location = profile.locations[profile.stacks[stack].location];
  const Function& function = profile.functions[location.frames.front().function];
  std::string_view name = function.name;
  name.remove_prefix(name.rfind('_') + 1);
  constexpr std::array kCalls = {"read",   "readv",  "pread",    "pread64", "write",
                                 "writev", "pwrite", "pwrite64", "fsync",   "fdatasync"};
  return is_runtime(profile, function) && std::ranges::count(kCalls, name) != 0;
}

std::vector<bool> idle_threads(const Profile& profile) {
  // Starting and ending a thread takes some work too.
  constexpr std::uint64_t kPartOfLife = 50, kPartOfWaits = 10;
  std::map<std::pair<StackId, WaitObjectId>, bool> verdicts;
  std::vector<std::uint64_t> idle_ns(profile.threads.size()), other_ns(profile.threads.size());
  for (const Sample& sample : profile.samples) {
    if (sample.state != State::blocked || sample.count == 0) continue;
    const auto [verdict, is_new] = verdicts.try_emplace({sample.stack, sample.object});
    if (is_new) verdict->second = is_idle_wait(profile, sample.stack, sample.object);
    (verdict->second ? idle_ns : other_ns)[sample.thread] += sample.weight;
  }
  std::vector<bool> idle;
  for (ThreadId id = 0; id < profile.threads.size(); ++id) {
    const Thread& thread = profile.threads[id];
    idle.push_back(thread.running_ns <= excess(thread.end_ns, thread.start_ns) / kPartOfLife &&
                   other_ns[id] < idle_ns[id] / kPartOfWaits);
  }
  return idle;
}

}  // namespace callsift

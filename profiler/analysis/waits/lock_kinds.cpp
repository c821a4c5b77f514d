#include "profiler/analysis/waits/lock_kinds.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <string>

#include "model/kernel_code.hpp"
#include "profiler/analysis/runtime_code.hpp"
#include "profiler/analysis/waits/program_frames.hpp"

namespace callsift {
namespace {

constexpr std::array kRecordedKinds = {  // by WaitKind
    LockKind{"futex", "futex", WaitRole::unknown},
    LockKind{"mutex", "mutex", WaitRole::lock},
    LockKind{"rwlock", "read-write lock", WaitRole::lock},
    LockKind{"condition", "condition variable", WaitRole::idle},
    LockKind{"semaphore", "semaphore", WaitRole::idle},
    LockKind{"barrier", "barrier", WaitRole::barrier},
    LockKind{"gil", "Python's GIL", WaitRole::lock},
    LockKind{"file_lock", "file lock", WaitRole::lock},
    LockKind{"signal", "signal to process", WaitRole::idle}};

constexpr std::size_t kNearestToLock = 6;

constexpr LockKind kProcessLock{"process_lock", "lock between processes", WaitRole::lock};
constexpr LockKind kOwnLock{"futex_lock", "futex lock", WaitRole::lock};
constexpr LockKind kOpenMpLock{"openmp_lock", "OpenMP lock", WaitRole::lock};
constexpr LockKind kOpenMpBarrier{"openmp_barrier", "OpenMP barrier", WaitRole::barrier};
constexpr LockKind kOpenMpPool{"openmp_pool", "OpenMP thread pool", WaitRole::idle};

struct Sign {
  std::array<std::string_view, 6> names;  // a part of a function's name
  LockKind kind;
};

/// The first that fits any waiter decides.
constexpr std::array kSigns = {
    Sign{{"QReadWriteLock::"}, {"qreadwritelock", "QReadWriteLock", WaitRole::lock}},
    Sign{{"QBasicMutex::lock", "QMutex::lock", "QMutex::tryLock", "QRecursiveMutex::"},
         {"qmutex", "QMutex", WaitRole::lock}},
    Sign{{"QSemaphore::"}, {"qsemaphore", "QSemaphore", WaitRole::idle}},
    Sign{{"QThread::wait", "pthread_join", "pthread_clockjoin", "pthread_timedjoin"},
         {"join", "end of a thread", WaitRole::idle}},
    Sign{{"QWaitCondition::"}, {"qwaitcondition", "QWaitCondition", WaitRole::idle}},
    Sign{{"GOMP_critical", "GOMP_atomic", "gomp_mutex_lock", "omp_set_lock", "omp_set_nest_lock",
          "__kmpc_critical"},
         kOpenMpLock},
    Sign{{"GOMP_barrier", "gomp_team_barrier", "GOMP_loop_end", "__kmpc_barrier"}, kOpenMpBarrier},
    Sign{{"pthread_cond_", "Condvar::wait", "CondVar::Wait", "Notification::Wait", "Mutex::Await",
          "LockWhen"},
         kRecordedKinds[3]},
    Sign{{"pthread_rwlock_", "RwLock::read", "RwLock::write", "RawRwLock::", "rw_mutex::"},
         kRecordedKinds[2]},
    Sign{{"Mutex::Lock", "Mutex::ReaderLock", "r1::wait_on_address"}, kRecordedKinds[1]},
    Sign{{"pthread_mutex_", "lll_lock_wait", "lll_timedlock_wait", "lll_clocklock_wait",
          "lll_robust_", "Mutex::lock"},
         kRecordedKinds[1]},
    Sign{{"sem_wait", "sem_timedwait", "sem_clockwait", "__atomic_semaphore"}, kRecordedKinds[4]},
    Sign{{"pthread_barrier_wait", "std::barrier", "std::latch", "std::__1::barrier",
          "std::__1::latch"},
         kRecordedKinds[5]},
    Sign{{"__atomic_futex_unsigned", "Parker::park"}, {"future", "future", WaitRole::idle}}};

/// Without generic arguments and parameters, and with Rust's `<Type>::method` as `Type::method`.
std::string plain_name(std::string_view name) {
  std::string plain;
  int depth = 0;
  for (const char letter : name) {
    if (letter == '(' && depth == 0 && !plain.empty() && !plain.ends_with("::")) break;
    if (letter == '<') {
      depth += plain.empty() ? 0 : 1;
    } else if (letter == '>') {
      depth = std::max(depth - 1, 0);
    } else if (depth == 0) {
      plain += letter;
    }
  }
  return plain;
}

/// The runtime's frames at the inner end of a stack.
struct InnerFrames {
  std::vector<std::string> names;
  bool in_openmp = false;
  std::vector<std::string> callers;  // the program's innermost functions
};

InnerFrames inner_frames(const Profile& profile, StackId stack) {
  InnerFrames inner;
  for (const SourceFrame& frame : frames_of(profile, stack)) {
    const Function& function = profile.functions[frame.function];
    if (has_kernel_mark(function.name)) continue;  // its locks are not the program's
    if (inner.callers.empty() && is_runtime(profile, function)) {
      inner.names.push_back(plain_name(function.name));
      inner.in_openmp = inner.in_openmp || is_openmp(profile, function);
      continue;
    }
    inner.callers.push_back(plain_name(function.name));
    // A lock's own code may wait through a `futex_wait`.
    const std::string& caller = inner.callers.back();
    if (caller.find("futex") == caller.npos && caller.find("Futex") == caller.npos) break;
  }
  return inner;
}

bool shows(const InnerFrames& inner, const auto& parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) {
    return !part.empty() && std::ranges::any_of(inner.names, [&](const std::string& name) {
      return name.find(part) != name.npos;
    });
  });
}

/// As `Spin::lock`, `mutex_lock_slow` and `LockSlow` do, and `unlock`, `block` and `clock` do not.
bool is_named_for_locking(std::string_view name) {
  name.remove_prefix(name.rfind(':') + 1);
  const auto is_lower = [&](std::size_t at) {
    return at < name.size() && std::islower(static_cast<unsigned char>(name[at])) != 0;
  };
  for (std::size_t at = 0; at < name.size(); ++at) {
    const std::string_view word = name.substr(at, 4);
    if ((word == "Lock" || (word == "lock" && !is_lower(at - 1))) && !is_lower(at + 4)) return true;
  }
  return false;
}

}  // namespace

std::optional<SourceFrame> locking_frame(const Profile& profile,
                                         std::span<const SourceFrame> frames) {
  std::optional<SourceFrame> outermost;
  for (const SourceFrame& frame : frames.first(std::min(frames.size(), kNearestToLock))) {
    if (is_named_for_locking(plain_name(profile.functions[frame.function].name))) outermost = frame;
  }
  return outermost;
}

bool is_under_locking(const Profile& profile, StackId stack) {
  return locking_frame(profile, program_frames(profile, stack, kNearestToLock).frames).has_value();
}

LockKind shared_lock_kind(const Profile& profile, WaitKind recorded, StackId waiter) {
  return is_under_locking(profile, waiter) ? kProcessLock
                                           : lock_kind(profile, recorded, {&waiter, 1});
}

LockKind lock_kind(const Profile& profile, WaitKind recorded, std::span<const StackId> waiters) {
  if (is_io(recorded)) return kRecordedKinds.front();
  LockKind kind = kRecordedKinds.at(static_cast<std::size_t>(recorded));
  const auto is_in_tbb_table = [&](StackId stack) {
    return shows(inner_frames(profile, stack), std::array{"d1::rw_mutex::"});
  };
  if (recorded == WaitKind::mutex && std::ranges::any_of(waiters, is_in_tbb_table)) {
    return kRecordedKinds[2];
  }
  if (recorded != WaitKind::futex && recorded != WaitKind::condition) return kind;
  auto best = kSigns.end();
  bool in_openmp = false;
  bool in_program = false;
  bool in_own_lock = false;
  for (const StackId stack : waiters) {
    const InnerFrames inner = inner_frames(profile, stack);
    best = std::find_if(kSigns.begin(), best,
                        [&](const Sign& sign) { return shows(inner, sign.names); });
    in_openmp = in_openmp || inner.in_openmp;
    in_program = in_program || !inner.callers.empty();
    in_own_lock = in_own_lock || std::ranges::any_of(inner.callers, is_named_for_locking);
  }
  if (in_openmp && !in_program) return kOpenMpPool;
  if (best != kSigns.end()) return best->kind;
  // A stripped libgomp reaches its barriers by tail calls, which leave no exported name behind.
  if (in_openmp) return kOpenMpBarrier;
  return in_own_lock && recorded == WaitKind::futex ? kOwnLock : kind;
}

bool parks_thread(const Profile& profile, StackId waiter) {
  return shows(inner_frames(profile, waiter),
               std::array{"parking_lot", "absl::", "r1::wait_on_address"});
}

bool announces_event(const Profile& profile, StackId releaser) {
  return shows(inner_frames(profile, releaser),
               std::array{"CondVar::Signal", "Notification::Notify", "Condvar::notify"});
}

}  // namespace callsift

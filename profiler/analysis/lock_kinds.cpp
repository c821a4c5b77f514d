#include "profiler/analysis/lock_kinds.hpp"

#include <algorithm>
#include <array>

#include "profiler/analysis/own_stack.hpp"
#include "profiler/analysis/runtime_code.hpp"

namespace callsift {
namespace {

constexpr std::array kRecordedKinds = {  // by WaitKind
    LockKind{"futex", "futex", WaitRole::unknown},
    LockKind{"mutex", "mutex", WaitRole::lock},
    LockKind{"rwlock", "read-write lock", WaitRole::lock},
    LockKind{"condition", "condition variable", WaitRole::idle},
    LockKind{"semaphore", "semaphore", WaitRole::idle},
    LockKind{"barrier", "barrier", WaitRole::barrier}};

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
    Sign{{"pthread_cond_", "Condvar::wait"}, kRecordedKinds[3]},
    Sign{{"pthread_rwlock_", "RwLock::read", "RwLock::write"}, kRecordedKinds[2]},
    Sign{{"pthread_mutex_", "lll_lock_wait", "lll_timedlock_wait", "lll_clocklock_wait",
          "lll_robust_", "Mutex::lock"},
         kRecordedKinds[1]},
    Sign{{"sem_wait", "sem_timedwait", "sem_clockwait", "__atomic_semaphore"}, kRecordedKinds[4]},
    Sign{{"pthread_barrier_wait", "std::barrier", "std::latch", "std::__1::barrier",
          "std::__1::latch"},
         kRecordedKinds[5]},
    Sign{{"__atomic_futex_unsigned", "Parker::park"}, {"future", "future", WaitRole::idle}}};

/// The runtime's frames at the inner end of a stack.
struct InnerFrames {
  std::vector<const Function*> functions;
  bool is_whole_stack = true;
};

InnerFrames inner_frames(const Profile& profile, StackId stack) {
  InnerFrames inner;
  for (const SourceFrame& frame : frames_of(profile, stack)) {
    const Function& function = profile.functions[frame.function];
    if (!is_runtime(profile, function)) {
      inner.is_whole_stack = false;
      break;
    }
    inner.functions.push_back(&function);
  }
  return inner;
}

bool shows(const Sign& sign, const Function& function) {
  return std::ranges::any_of(sign.names, [&](std::string_view name) {
    return !name.empty() && function.name.find(name) != std::string::npos;
  });
}

}  // namespace

LockKind lock_kind(const Profile& profile, WaitKind recorded, std::span<const StackId> waiters) {
  LockKind kind = kRecordedKinds.at(static_cast<std::size_t>(recorded));
  if (recorded != WaitKind::futex && recorded != WaitKind::condition) return kind;
  auto best = kSigns.end();
  bool in_openmp = false;
  bool in_program = false;
  for (const StackId stack : waiters) {
    const InnerFrames inner = inner_frames(profile, stack);
    in_program = in_program || !inner.is_whole_stack;
    for (const Function* function : inner.functions) {
      best = std::find_if(kSigns.begin(), best,
                          [&](const Sign& sign) { return shows(sign, *function); });
      in_openmp = in_openmp || is_openmp(profile, *function);
    }
  }
  if (in_openmp && !in_program) return kOpenMpPool;
  if (best != kSigns.end()) return best->kind;
  // A stripped libgomp reaches its barriers by tail calls, which leave no exported name behind.
  return in_openmp ? kOpenMpBarrier : kind;
}

}  // namespace callsift

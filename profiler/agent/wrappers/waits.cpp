// Wraps the calls in which threads wait on an object in memory, and those that wake them.
#include <linux/futex.h>
#include <pthread.h>

#include "profiler/agent/waits/descriptors.hpp"
#include "profiler/agent/waits/watching.hpp"
#include "profiler/agent/wrappers/confinement.hpp"

namespace callsift::agent {
namespace {

// The low-level lock: 0 when free, 1 when held, and more once somebody waits.
int lock_word(Word mutex) {
  return __atomic_load_n(&reinterpret_cast<pthread_mutex_t*>(mutex)->__data.__lock,
                         __ATOMIC_RELAXED);
}

// glibc 2.25 changed its layout. Both have the writer's thread ID in word 6. The new one has the
// readers and some flags in word 0; the old one a lock of its own there, and the readers in word 1.
unsigned rwlock_word(Word lock, unsigned index) {
  return __atomic_load_n(reinterpret_cast<unsigned*>(lock) + index, __ATOMIC_RELAXED);
}
bool has_writer(Word lock) { return ((rwlock_word(lock, 0) & 2) | rwlock_word(lock, 6)) != 0; }
bool is_taken(Word lock) {
  constexpr unsigned kWhoseTurn = 1;
  return ((rwlock_word(lock, 0) & ~kWhoseTurn) | rwlock_word(lock, 1) | rwlock_word(lock, 6)) != 0;
}

// Only its own process's waiters are counted.
bool may_have_waiters(Word lock) {
  const Object object = object_at(WaitKind::rwlock, lock);
  return object.key != 0 || has_waiters(object);
}

Word joining(ThreadState& thread, const Asked& call) {
  const CallSite site{call.function};
  WatchedCall watched(thread, site);
  const Word result = call();
  if (!watched.stop()) return result;
  // One that had ended already could not have been joined any sooner than that.
  const Post post = post_in(private_batons, key_of(KeyOf::thread_end, call.a));
  const bool had_ended =
      static_cast<int>(result) == 0 && !watched.take(post, LinkKind::end) && time_passed(post) != 0;
  watched.conclude();
  if (!had_ended) return result;
  send_link_now(thread);
  take_baton(thread, *post.baton, LinkKind::end, watched.entry(), thread.calls.last_exit);
  send_link_now(thread);
  return result;
}

}  // namespace
}  // namespace callsift::agent

#define CALLSIFT_MEETS(name, worth_watching, ...) \
  CALLSIFT_WATCH(                                 \
      name, (worth_watching) ? watch_meeting(thread, {call.function, __VA_ARGS__}, call) : call())
#define CALLSIFT_WAITS_ON(kind, name, may_wait) \
  CALLSIFT_MEETS(name, may_wait, object_at(WaitKind::kind, a))
#define CALLSIFT_RELEASES(kind, name, may_wake) \
  CALLSIFT_MEETS(name, may_wake, {}, object_at(WaitKind::kind, a))
#define CALLSIFT_WAITS_FOR_SIGNAL(name) \
  CALLSIFT_MEETS(name, true, object_at(WaitKind::condition, a), object_at(WaitKind::mutex, b))
#define CALLSIFT_SIGNALS(name) \
  CALLSIFT_RELEASES(condition, name, has_waiters(object_at(WaitKind::condition, a)))

// clang-format off
CALLSIFT_WAITS_ON(mutex, pthread_mutex_lock, lock_word(a) != 0)
CALLSIFT_WAITS_ON(mutex, pthread_mutex_timedlock, lock_word(a) != 0)
CALLSIFT_WAITS_ON(mutex, pthread_mutex_clocklock, lock_word(a) != 0)
CALLSIFT_RELEASES(mutex, pthread_mutex_unlock,
                  static_cast<unsigned>(lock_word(a)) > 1 || has_waiters({WaitKind::mutex, a}))

CALLSIFT_WAITS_ON(rwlock, pthread_rwlock_rdlock, has_writer(a))
CALLSIFT_WAITS_ON(rwlock, pthread_rwlock_timedrdlock, has_writer(a))
CALLSIFT_WAITS_ON(rwlock, pthread_rwlock_clockrdlock, has_writer(a))
CALLSIFT_WAITS_ON(rwlock, pthread_rwlock_wrlock, is_taken(a))
CALLSIFT_WAITS_ON(rwlock, pthread_rwlock_timedwrlock, is_taken(a))
CALLSIFT_WAITS_ON(rwlock, pthread_rwlock_clockwrlock, is_taken(a))
CALLSIFT_RELEASES(rwlock, pthread_rwlock_unlock, may_have_waiters(a))

CALLSIFT_WAITS_FOR_SIGNAL(pthread_cond_wait)
CALLSIFT_WAITS_FOR_SIGNAL(pthread_cond_timedwait)
CALLSIFT_WAITS_FOR_SIGNAL(pthread_cond_clockwait)
CALLSIFT_SIGNALS(pthread_cond_signal)
CALLSIFT_SIGNALS(pthread_cond_broadcast)

CALLSIFT_WAITS_ON(semaphore, sem_wait, true)
CALLSIFT_WAITS_ON(semaphore, sem_timedwait, true)
CALLSIFT_WAITS_ON(semaphore, sem_clockwait, true)
CALLSIFT_RELEASES(semaphore, sem_post, true)

// Each arrival is blamed for the time since the one before, so a straggler gets the most.
CALLSIFT_MEETS(pthread_barrier_wait, true, object_at(WaitKind::barrier, a),
               object_at(WaitKind::barrier, a))

CALLSIFT_WATCH(pthread_join, joining(thread, call))

CALLSIFT_ONLY_FOR(pthread_cond_broadcast, "2.3.2");
CALLSIFT_ONLY_FOR(pthread_cond_signal, "2.3.2");
CALLSIFT_ONLY_FOR(pthread_cond_timedwait, "2.3.2");
CALLSIFT_ONLY_FOR(pthread_cond_wait, "2.3.2");
// clang-format on

CALLSIFT_NEXT(syscall);

namespace callsift::agent {
namespace {

using Syscall = Word(Word, Word, Word, Word, Word, Word, Word);

[[gnu::noinline]] Word watch_futex(Word number, Word a, Word b, Word c, Word d, Word e, Word f) {
  ThreadState* thread = watched_thread();
  if (thread == nullptr) return next_syscall.get<Syscall>()(number, a, b, c, d, e, f);
  const int operation = static_cast<int>(b) & FUTEX_CMD_MASK;
  const bool waits =
      operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET || operation == FUTEX_LOCK_PI;
  CallSite site{next_syscall.get()};
  (waits ? site.awaited : site.released) = object_at(WaitKind::futex, a);
  return watch_meeting(*thread, site,
                       [&] { return next_syscall.get<Syscall>()(number, a, b, c, d, e, f); });
}

[[gnu::noinline]] Word inspect_call(Word number, Word a, Word b, Word c, Word d, Word e, Word f) {
  if (const auto result = intercept_system_call(number, {a, b, c, d, e, f})) return *result;
  return next_syscall.get<Syscall>()(number, a, b, c, d, e, f);
}

}  // namespace

// A handler that ends the wait must be given that mask, and cannot tell the call from the code.
[[gnu::noinline]] static Word wait_under_mask(Word number, Word a, Word b, Word c, Word d, Word e,
                                              Word f) {
  const auto outer = std::exchange(this_thread.masked_raw_call, static_cast<std::uint32_t>(number));
  const Word result = next_syscall.get<Syscall>()(number, a, b, c, d, e, f);
  this_thread.masked_raw_call = outer;
  return result;
}

// Qt's QMutex, libstdc++'s futures and atomics, and Rust's locks all wait through this.
CALLSIFT_EXPORT Word wrap_syscall(Word, Word, Word, Word, Word, Word, Word) asm("syscall");
Word wrap_syscall(Word number, Word a, Word b, Word c, Word d, Word e, Word f) {
  if (sets_a_mask(number)) return wait_under_mask(number, a, b, c, d, e, f);
  if (concerns_the_agent(number)) return inspect_call(number, a, b, c, d, e, f);
  if (number == SYS_close) forget_descriptors(static_cast<unsigned>(a), static_cast<unsigned>(a));
  if (number == SYS_futex && this_thread.watched != nullptr)
    return watch_futex(number, a, b, c, d, e, f);
  return next_syscall.get<Syscall>()(number, a, b, c, d, e, f);
}

}  // namespace callsift::agent

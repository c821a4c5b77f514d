// Wraps the calls in which threads wait, and those that wake them, while switches are recorded.
// All take only integers and pointers, so one signature passes on the arguments of each.
#include <linux/futex.h>
#include <pthread.h>

#include "profiler/agent/libc/next.hpp"
#include "profiler/agent/waits/watched_call.hpp"
#include "profiler/agent/wrappers/confinement.hpp"

namespace callsift::agent {
namespace {

using Word = std::uint64_t;
using Call = Word(Word, Word, Word, Word, Word, Word);

template <class... Words>
[[gnu::always_inline]] inline Word watch(ThreadState& thread, const CallSite& site,
                                         Words... words) {
  WatchedCall watched(thread, site);
  const Word result =
      reinterpret_cast<Word (*)(Words...)>(const_cast<void*>(site.function))(words...);
  watched.finish();
  return result;
}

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

}  // namespace
}  // namespace callsift::agent

// With switches off, or when `worth_watching` is false, this is two tests and a jump.
#define CALLSIFT_WATCH(name, worth_watching, ...)                                                  \
  CALLSIFT_NEXT(name);                                                                             \
  namespace callsift::agent {                                                                      \
  [[gnu::noinline]] static Word watch_##name(Word a, Word b, Word c, Word d, Word e, Word f) {     \
    ThreadState* thread = watched_thread();                                                        \
    if (thread == nullptr || !(worth_watching)) return next_##name.get<Call>()(a, b, c, d, e, f);  \
    return watch(*thread, {next_##name.get(), __VA_ARGS__}, a, b, c, d, e, f);                     \
  }                                                                                                \
  CALLSIFT_EXPORT Word wrap_##name(Word, Word, Word, Word, Word, Word) asm(#name);                 \
  Word wrap_##name(Word a, Word b, Word c, Word d, Word e, Word f) {                               \
    void* next = next_##name.address.load(std::memory_order_relaxed);                              \
    Call* call = this_thread.watched == nullptr && next != nullptr ? reinterpret_cast<Call*>(next) \
                                                                   : watch_##name;                 \
    return call(a, b, c, d, e, f);                                                                 \
  }                                                                                                \
  }

#define CALLSIFT_WAITS_ON(kind, name, may_wait) CALLSIFT_WATCH(name, may_wait, {WaitKind::kind, a})
#define CALLSIFT_RELEASES(kind, name, may_wake) \
  CALLSIFT_WATCH(name, may_wake, {}, {WaitKind::kind, a})
#define CALLSIFT_WAITS_FOR_SIGNAL(name) \
  CALLSIFT_WATCH(name, true, {WaitKind::condition, a}, {WaitKind::mutex, b})
#define CALLSIFT_BLOCKS(name) CALLSIFT_WATCH(name, true, {})

// clang-format off
CALLSIFT_WAITS_ON(mutex, pthread_mutex_lock, lock_word(a) != 0)
CALLSIFT_WAITS_ON(mutex, pthread_mutex_timedlock, lock_word(a) != 0)
CALLSIFT_WAITS_ON(mutex, pthread_mutex_clocklock, lock_word(a) != 0)
CALLSIFT_RELEASES(mutex, pthread_mutex_unlock, lock_word(a) > 1 || has_waiters(a))

CALLSIFT_WAITS_ON(rwlock, pthread_rwlock_rdlock, has_writer(a))
CALLSIFT_WAITS_ON(rwlock, pthread_rwlock_timedrdlock, has_writer(a))
CALLSIFT_WAITS_ON(rwlock, pthread_rwlock_clockrdlock, has_writer(a))
CALLSIFT_WAITS_ON(rwlock, pthread_rwlock_wrlock, is_taken(a))
CALLSIFT_WAITS_ON(rwlock, pthread_rwlock_timedwrlock, is_taken(a))
CALLSIFT_WAITS_ON(rwlock, pthread_rwlock_clockwrlock, is_taken(a))
CALLSIFT_RELEASES(rwlock, pthread_rwlock_unlock, has_waiters(a))

CALLSIFT_WAITS_FOR_SIGNAL(pthread_cond_wait)
CALLSIFT_WAITS_FOR_SIGNAL(pthread_cond_timedwait)
CALLSIFT_WAITS_FOR_SIGNAL(pthread_cond_clockwait)
CALLSIFT_RELEASES(condition, pthread_cond_signal, has_waiters(a))
CALLSIFT_RELEASES(condition, pthread_cond_broadcast, has_waiters(a))

CALLSIFT_WAITS_ON(semaphore, sem_wait, true)
CALLSIFT_WAITS_ON(semaphore, sem_timedwait, true)
CALLSIFT_WAITS_ON(semaphore, sem_clockwait, true)
CALLSIFT_RELEASES(semaphore, sem_post, true)

// Each arrival is blamed for the time since the one before, so a straggler gets the most.
CALLSIFT_WATCH(pthread_barrier_wait, true, {WaitKind::barrier, a}, {WaitKind::barrier, a})

CALLSIFT_BLOCKS(pthread_join)    CALLSIFT_BLOCKS(sched_yield)
CALLSIFT_BLOCKS(nanosleep)       CALLSIFT_BLOCKS(clock_nanosleep)  CALLSIFT_BLOCKS(usleep)
CALLSIFT_BLOCKS(poll)            CALLSIFT_BLOCKS(ppoll)
CALLSIFT_BLOCKS(__poll_chk)      CALLSIFT_BLOCKS(__ppoll_chk)
CALLSIFT_BLOCKS(select)          CALLSIFT_BLOCKS(pselect)
CALLSIFT_BLOCKS(epoll_wait)      CALLSIFT_BLOCKS(epoll_pwait)
CALLSIFT_BLOCKS(read)            CALLSIFT_BLOCKS(readv)            CALLSIFT_BLOCKS(__read_chk)
CALLSIFT_BLOCKS(write)           CALLSIFT_BLOCKS(writev)
CALLSIFT_BLOCKS(pread)           CALLSIFT_BLOCKS(pread64)
CALLSIFT_BLOCKS(pwrite)          CALLSIFT_BLOCKS(pwrite64)
CALLSIFT_BLOCKS(fsync)           CALLSIFT_BLOCKS(fdatasync)
CALLSIFT_BLOCKS(recv)            CALLSIFT_BLOCKS(recvfrom)         CALLSIFT_BLOCKS(recvmsg)
CALLSIFT_BLOCKS(send)            CALLSIFT_BLOCKS(sendto)           CALLSIFT_BLOCKS(sendmsg)
CALLSIFT_BLOCKS(accept)          CALLSIFT_BLOCKS(accept4)          CALLSIFT_BLOCKS(connect)
CALLSIFT_BLOCKS(eventfd_read)    CALLSIFT_BLOCKS(eventfd_write)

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
  (waits ? site.awaited : site.released) = {WaitKind::futex, a};
  return watch(*thread, site, number, a, b, c, d, e, f);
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
  if (number == SYS_futex && this_thread.watched != nullptr)
    return watch_futex(number, a, b, c, d, e, f);
  return next_syscall.get<Syscall>()(number, a, b, c, d, e, f);
}

}  // namespace callsift::agent

// Wraps the calls by which processes wait for each other without a descriptor's bytes: for a child,
// for a signal, for a file's lock, and in memory that they share.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "profiler/agent/signal/program_memory.hpp"
#include "profiler/agent/waits/descriptors.hpp"
#include "profiler/agent/waits/watching.hpp"

namespace callsift::agent {
namespace {

// `child_of` takes the result. A child that has only stopped gives its number too, which the
// analysis sees by its later end.
template <class ChildOf>
Word collecting(ThreadState& thread, const Asked& call, ChildOf child_of) {
  const CallSite site{call.function};
  WatchedCall watched(thread, site);
  const Word result = call();
  if (!watched.stop()) return result;
  const int child = child_of(static_cast<int>(result));
  if (child > 0) watched.ended_by(protocol::Cause::thread);
  watched.conclude();
  if (child > 0) send_collected(thread, child, watched.entry(), thread.calls.last_exit);
  return result;
}

Word collecting(ThreadState& thread, const Asked& call) {
  return collecting(thread, call, [](int result) { return result; });
}

Word collecting_by_id(ThreadState& thread, const Asked& call) {
  return collecting(thread, call, [&](int result) {
    return result == 0 && call.c != 0 ? reinterpret_cast<const siginfo_t*>(call.c)->si_pid : 0;
  });
}

Word signalling(ThreadState& thread, const Asked& call) {
  const auto target = static_cast<int>(call.a);
  if (target <= 0 || target == process.pid || static_cast<int>(call.b) == 0) return call();
  return watch_meeting(thread, {.function = call.function, .released = signals_to(target)}, call);
}

enum class Locking : std::uint8_t { waits, tries, unlocks };

// A file's lock is dear, and seldom waited for, so only the calls that may meet another are timed.
Word locking(ThreadState& thread, const Asked& call, Locking locking) {
  const auto descriptor = static_cast<unsigned>(call.a);
  const Object lock = lock_on(descriptor);
  if (locking == Locking::unlocks) {
    if (!has_waiters(lock)) return call();
    // The recorder blames the holder, since a lock may also end with a descriptor or a process.
    pass_baton(thread, post_of(lock), read_cycle_counter());
    return call();
  }
  const Word result =
      locking == Locking::waits ? watch_meeting(thread, {call.function, lock}, call) : call();
  if (static_cast<int>(result) == 0 && watched_thread()) note_locked(thread, descriptor, lock);
  return result;
}

Word locking_whole(ThreadState& thread, const Asked& call) {
  return locking(thread, call,
                 (call.b & LOCK_UN) != 0   ? Locking::unlocks
                 : (call.b & LOCK_NB) != 0 ? Locking::tries
                                           : Locking::waits);
}

Word locking_section(ThreadState& thread, const Asked& call) {
  const auto command = static_cast<int>(call.b);
  if (command == F_TEST) return call();
  return locking(thread, call,
                 command == F_ULOCK  ? Locking::unlocks
                 : command == F_LOCK ? Locking::waits
                                     : Locking::tries);
}

Word controlling(ThreadState& thread, const Asked& call) {
  constexpr int kSetOwnLock = 37, kAwaitOwnLock = 38;  // F_OFD_SETLK, from Linux 3.15
  const auto command = static_cast<int>(call.b);
  const bool waits = command == F_SETLKW || command == kAwaitOwnLock;
  if (!waits && command != F_SETLK && command != kSetOwnLock) return call();
  const auto descriptor = static_cast<unsigned>(call.a);
  const auto* wanted = reinterpret_cast<const struct flock*>(call.c);
  // The kernel vouches for the pointer afterwards. Before, that takes a system call.
  if (!waits && !has_waiters(lock_on(descriptor))) {
    const Word result = call();
    if (static_cast<int>(result) == 0 && wanted->l_type != F_UNLCK && watched_thread()) {
      note_locked(thread, descriptor, lock_on(descriptor));
    }
    return result;
  }
  if (!ProgramMemory().can_read(wanted, sizeof *wanted)) return call();
  return locking(thread, call,
                 wanted->l_type == F_UNLCK ? Locking::unlocks
                 : waits                   ? Locking::waits
                                           : Locking::tries);
}

Word operating_semaphore(ThreadState& thread, const Asked& call) {
  sembuf first{};
  if (!ProgramMemory().read(call.b, first)) return call();
  const auto set = static_cast<std::uint32_t>(call.a);
  const std::uint64_t index = first.sem_num;
  const Object semaphore{WaitKind::semaphore,
                         std::uint64_t{1} << 63 | std::uint64_t{set} << 16 | index,
                         key_of(KeyOf::semaphore_set, set, index)};
  CallSite site{call.function};
  (first.sem_op > 0 ? site.released : site.awaited) = semaphore;
  return watch_meeting(thread, site, call);
}

Word opening_semaphore(const Asked& call) {
  const Word result = call();
  if (result == 0) return result;
  std::string_view name = reinterpret_cast<const char*>(call.a);
  name.remove_prefix(std::min(name.find_first_not_of('/'), name.size()));
  note_shared_memory(result, sizeof(Word), key_of(KeyOf::name, hash_of(name)));
  return result;
}

Word attaching_segment(const Asked& call) {
  const Word result = call();
  shmid_ds segment{};
  const auto id = static_cast<int>(call.a);
  if (result != UINT64_MAX && process.sampling.may_ask_more &&
      system_call(SYS_shmctl, id, IPC_STAT, &segment) == 0) {
    note_shared_memory(result, segment.shm_segsz, key_of(KeyOf::segment, id));
  }
  return result;
}

}  // namespace
}  // namespace callsift::agent

// clang-format off
CALLSIFT_WATCH(wait, collecting(thread, call))
CALLSIFT_WATCH(wait3, collecting(thread, call))
CALLSIFT_WATCH(wait4, collecting(thread, call))
CALLSIFT_WATCH(waitpid, collecting(thread, call))
CALLSIFT_WATCH(waitid, collecting_by_id(thread, call))
CALLSIFT_WATCH(kill, signalling(thread, call))

CALLSIFT_WATCH(flock, locking_whole(thread, call))
CALLSIFT_WATCH(lockf, locking_section(thread, call))
CALLSIFT_WATCH(lockf64, locking_section(thread, call))
CALLSIFT_WATCH(fcntl, controlling(thread, call))
CALLSIFT_WATCH(fcntl64, controlling(thread, call))

CALLSIFT_WATCH(semop, operating_semaphore(thread, call))
CALLSIFT_WATCH(semtimedop, operating_semaphore(thread, call))
CALLSIFT_WATCH(sem_open, opening_semaphore(call))
CALLSIFT_WATCH(shmat, attaching_segment(call))
// clang-format on

// Gets each new thread sampled from its first instruction.
#include <pthread.h>
#include <threads.h>
#include <unistd.h>

#include <cerrno>

#include "profiler/agent/next.hpp"
#include "profiler/agent/process_life.hpp"
#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/program_signals.hpp"
#include "profiler/agent/thread_life.hpp"

CALLSIFT_NEXT(pthread_create);
CALLSIFT_NEXT(thrd_create);

namespace callsift::agent {
namespace {

using Routine = void* (*)(void*);

void* run_thread(void* argument) {
  auto& thread = *static_cast<PooledThread*>(argument);
  begin_thread(thread);
  errno = 0;
  return thread.routine(thread.argument);
}

std::size_t stack_size_of(const pthread_attr_t* attributes) {
  pthread_attr_t defaults;
  pthread_attr_init(&defaults);
  std::size_t size = 0;
  pthread_attr_getstacksize(attributes != nullptr ? attributes : &defaults, &size);
  pthread_attr_destroy(&defaults);
  return size;
}

SignalMask inherited_belief(const pthread_attr_t* attributes) {
  sigset_t own_mask;
  if (this_thread.believed_blocked == 0 ||
      (attributes != nullptr && pthread_attr_getsigmask_np(attributes, &own_mask) == 0)) {
    return 0;
  }
  return believed_blocked(change_real_mask(SIG_BLOCK, 0));
}

// `create` returns 0 on success.
template <class Create>
int create_thread(const pthread_attr_t* attributes, Routine routine, void* argument,
                  Create create) {
  if (environ != nullptr) start_agent();  // it is null until libc has started
  const int program_errno = errno;
  PooledThread* thread =
      shared_header() != nullptr && !process.is_confined ? acquire_thread() : nullptr;
  errno = program_errno;
  if (thread == nullptr) return create(routine, argument);
  thread->routine = routine;
  thread->argument = argument;
  thread->stack_size = stack_size_of(attributes);
  thread->born_ns = now_ns();
  thread->believed_blocked = inherited_belief(attributes);
  const int result = create(run_thread, thread);
  if (result != 0) release_thread(*thread);
  return result;
}

// A C11 thread's routine returns an int, in the register in which ours returns a pointer.
template <class To, class From>
To cast_routine(From routine) {
  return reinterpret_cast<To>(reinterpret_cast<void (*)()>(routine));
}

}  // namespace

CALLSIFT_EXPORT int pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                                   Routine routine, void* argument) noexcept {
  return create_thread(attributes, routine, argument, [&](Routine start, void* value) {
    return CALLSIFT_CALL_NEXT(pthread_create)(thread, attributes, start, value);
  });
}

CALLSIFT_EXPORT int thrd_create(thrd_t* thread, thrd_start_t routine, void* argument) {
  static_assert(thrd_success == 0);
  return create_thread(
      nullptr, cast_routine<Routine>(routine), argument, [&](Routine start, void* value) {
        return CALLSIFT_CALL_NEXT(thrd_create)(thread, cast_routine<thrd_start_t>(start), value);
      });
}

}  // namespace callsift::agent

// Gets each new thread sampled from its first instruction.
#include <pthread.h>
#include <unistd.h>

#include <cerrno>

#include "profiler/agent/libc/next.hpp"
#include "profiler/agent/process_life.hpp"
#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/program_signals.hpp"
#include "profiler/agent/threads/thread_life.hpp"
#include "profiler/agent/waits/batons.hpp"

CALLSIFT_NEXT(pthread_attr_getsigmask_np);
CALLSIFT_NEXT(pthread_attr_getstacksize);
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
  CALLSIFT_CALL_NEXT(pthread_attr_getstacksize)
  (attributes != nullptr ? attributes : &defaults, &size);
  pthread_attr_destroy(&defaults);
  return size;
}

bool has_own_mask(const pthread_attr_t* attributes) {
  NextFunction& get_mask = next_pthread_attr_getsigmask_np;  // glibc 2.32
  sigset_t mask;
  return attributes != nullptr && get_mask.was_found() &&
         get_mask.get<int(const pthread_attr_t*, sigset_t*)>()(attributes, &mask) == 0;
}

SignalMask inherited_belief(const pthread_attr_t* attributes) {
  if (this_thread.believed_blocked == 0 || has_own_mask(attributes)) return 0;
  return believed_blocked(change_real_mask(SIG_BLOCK, 0));
}

// `create` returns 0 on success.
template <class Create>
int create_thread(pthread_t* handle, const pthread_attr_t* attributes, Routine routine,
                  void* argument, Create create) {
  if (environ != nullptr) start_agent();  // it is null until libc has started
  const int program_errno = errno;
  if (!next_pthread_create.was_found()) resolve_next_functions();
  const bool is_recorded = shared_header() != nullptr && owns_this_memory();
  if (is_recorded) watch_thread_exits();
  PooledThread* thread = is_recorded ? acquire_thread() : nullptr;
  errno = program_errno;
  if (thread == nullptr) return create(handle, routine, argument);
  thread->routine = routine;
  thread->argument = argument;
  thread->stack_size = stack_size_of(attributes);
  thread->born_ns = now_ns();
  thread->believed_blocked = inherited_belief(attributes);
  leave_baton_for_child(thread->baton);
  const ClockHandover::Turn turn = thread->handover.prepare(handle);
  pthread_t created{};
  const int result = create(turn != 0 ? &created : handle, run_thread, thread);
  if (result != 0) {
    release_thread(*thread);
  } else if (turn != 0) {
    thread->handover.as_creator(turn, created, thread->clock);
  }
  return result;
}

}  // namespace

CALLSIFT_EXPORT int pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                                   Routine routine, void* argument) noexcept {
  return create_thread(
      thread, attributes, routine, argument, [&](pthread_t* handle, Routine start, void* value) {
        return CALLSIFT_CALL_NEXT(pthread_create)(handle, attributes, start, value);
      });
}

// Its routine returns an int, in the register in which ours returns a pointer. Success is 0.
CALLSIFT_EXPORT int wrap_thrd_create(pthread_t*, Routine, void*) asm("thrd_create");
int wrap_thrd_create(pthread_t* thread, Routine routine, void* argument) {
  return create_thread(
      thread, nullptr, routine, argument, [&](pthread_t* handle, Routine start, void* value) {
        return next_thrd_create.get<decltype(wrap_thrd_create)>()(handle, start, value);
      });
}

}  // namespace callsift::agent

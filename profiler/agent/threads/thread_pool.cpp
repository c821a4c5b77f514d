#include "profiler/agent/threads/thread_pool.hpp"

#include <linux/futex.h>
#include <sys/mman.h>

#include <new>

#include "profiler/agent/joining/recorder_link.hpp"
#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/python/python_stack.hpp"
#include "profiler/agent/sparse_memory.hpp"

namespace callsift::agent {
namespace {

using protocol::kPageSize;

// One frame is kept for a wrapped function.
constexpr std::size_t kTrailCapacity = protocol::kMaxFrames - 1;

constinit PooledThread* free_threads = nullptr;
constinit PooledThread* all_threads = nullptr;

// Not a pthread mutex, which a thread checker would take for synchronisation in the program.
constinit std::atomic<int> lock_state{0};

class PoolLock {
 public:
  PoolLock() {
    if (int unlocked = 0; lock_state.compare_exchange_strong(unlocked, 1)) return;
    while (lock_state.exchange(kContended) != 0) {
      system_call(SYS_futex, &lock_state, FUTEX_WAIT_PRIVATE, kContended, 0);
    }
  }
  PoolLock(const PoolLock&) = delete;
  PoolLock& operator=(const PoolLock&) = delete;
  ~PoolLock() {
    if (lock_state.exchange(0) == kContended)
      system_call(SYS_futex, &lock_state, FUTEX_WAKE_PRIVATE, 1);
  }

 private:
  static constexpr int kContended = 2;
};

// A guard page, the signal stack, the walk stack, the state, the trail, and Python's frames.
PooledThread* make_thread() {
  constexpr std::size_t kTrailSize = unwinder::Trail::storage_size(kTrailCapacity);
  constexpr std::size_t kSize =
      kPageSize + kSignalStackSize + kWalkStackSize + kPageSize + kTrailSize + sizeof(PythonStack);
  static_assert(sizeof(PooledThread) <= kPageSize);
  void* mapping = map_sparse_memory(kSize);
  if (mapping == nullptr) return nullptr;
  mprotect(mapping, kPageSize, PROT_NONE);
  std::byte* signal_stack = static_cast<std::byte*>(mapping) + kPageSize;
  std::byte* state = signal_stack + kSignalStackSize + kWalkStackSize;
  auto* thread = new (state) PooledThread;
  thread->signal_stack = {.ss_sp = signal_stack, .ss_size = kSignalStackSize};
  thread->walk_stack_top = state;
  thread->trail = {state + kPageSize, kTrailCapacity};
  thread->python = reinterpret_cast<PythonStack*>(state + kPageSize + kTrailSize);
  thread->next_made = std::exchange(all_threads, thread);
  return thread;
}

void push_free(PooledThread& thread) { thread.next_free = std::exchange(free_threads, &thread); }

}  // namespace

bool ensure_slot(PooledThread& thread) {
  if (thread.slot == nullptr) thread.slot = map_next_slot();
  return thread.slot != nullptr;
}

protocol::Slot* take_spare_slot() {
  const PoolLock lock;
  return map_next_slot();
}

PooledThread* acquire_thread() {
  const SignalsHeld held;
  const PoolLock lock;
  PooledThread* thread = free_threads != nullptr
                             ? std::exchange(free_threads, free_threads->next_free)
                             : make_thread();
  if (thread != nullptr && ensure_slot(*thread)) {
    ++process.threads;
    return thread;
  }
  if (thread != nullptr) push_free(*thread);
  report(protocol::Trouble::thread_without_slot);
  return nullptr;
}

void release_thread(PooledThread& thread) {
  const SignalsHeld held;
  const PoolLock lock;
  --process.threads;
  push_free(thread);
}

void for_each_thread(void (*visit)(PooledThread&)) {
  const SignalsHeld held;
  const PoolLock lock;
  for (PooledThread* thread = all_threads; thread != nullptr; thread = thread->next_made) {
    visit(*thread);
  }
}

void await_running_samples() {
  for_each_thread([](PooledThread& thread) {
    constexpr timespec kMoment{0, 1'000'000};
    for (int tries = 0; thread.in_use && tries < 1000; ++tries) {
      system_call(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &kMoment, 0);
    }
  });
}

void reset_thread_pool(PooledThread* survivor) {
  lock_state = 0;
  free_threads = nullptr;
  process.threads = survivor != nullptr ? 1 : 0;
  for (PooledThread* thread = all_threads; thread != nullptr; thread = thread->next_made) {
    thread->slot = nullptr;
    thread->timer = -1;
    thread->clock.forget();
    thread->handover.reset();
    thread->in_use = false;
    if (thread != survivor) push_free(*thread);
  }
}

}  // namespace callsift::agent

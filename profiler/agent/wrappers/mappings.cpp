// Notices a program that takes away memory which a walk would read without asking.
#include "profiler/agent/wrappers/mappings.hpp"

#include <sys/mman.h>

#include <algorithm>

#include "profiler/agent/libc/next.hpp"
#include "profiler/agent/signal/modules/own_runtime.hpp"
#include "profiler/agent/signal/modules/steady_pages.hpp"
#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/python/interpreter_memory.hpp"
#include "profiler/agent/threads/thread_pool.hpp"
#include "profiler/agent/waits/watching.hpp"

namespace callsift::agent {

void before_mapping_changes(Word address, Word size) {
  // The thread's stack is then probed like any other. What lies below the pointer is never read.
  if (ThreadState* thread = this_thread.owned;
      thread != nullptr && address < thread->stack_top &&
      address + size >
          std::max(thread->stack_bottom, reinterpret_cast<Word>(__builtin_frame_address(0)))) {
    thread->stack_top = 0;
  }
  if (process.interpreters != 0) InterpreterMemory::give_up(address, size);
  const bool held_jvm = give_up_jvm_pages(address, size);
  if ((give_up_steady_pages(address, size) || held_jvm) && owns_this_memory())
    await_running_samples();
}

// Threads of other processes may wait on what lies in it.
[[gnu::noinline]] static Word map_shared(const Asked& call) {
  const Word result = call();
  if (result != reinterpret_cast<Word>(MAP_FAILED)) {
    const int file = (call.d & MAP_ANONYMOUS) != 0 ? -1 : static_cast<int>(call.e);
    note_shared_mapping(result, call.b, file, call.f);
  }
  return result;
}

static bool is_watched_and_shared(Word rights, Word flags) {
  return (flags & MAP_SHARED) != 0 && (rights & PROT_WRITE) != 0 && watched_thread() != nullptr;
}

static bool note_unmapping(Word address, Word size) {
  forget_shared_memory(address, size);
  return true;
}

static bool note_protection_keys() {
  modes_in_use.protection_keys = true;
  return true;
}

}  // namespace callsift::agent

#define CALLSIFT_CHANGES_MAPPING(name, does, shares)                               \
  CALLSIFT_NEXT(name);                                                             \
  namespace callsift::agent {                                                      \
  CALLSIFT_EXPORT Word wrap_##name(Word, Word, Word, Word, Word, Word) asm(#name); \
  Word wrap_##name(Word address, Word size, Word c, Word d, Word e, Word f) {      \
    if (does) before_mapping_changes(address, size);                               \
    if (shares) return map_shared({next_##name.get(), address, size, c, d, e, f}); \
    return next_##name.get<decltype(wrap_##name)>()(address, size, c, d, e, f);    \
  }                                                                                \
  }

CALLSIFT_CHANGES_MAPPING(mmap, (d & MAP_FIXED) != 0, is_watched_and_shared(c, d))
CALLSIFT_CHANGES_MAPPING(mmap64, (d & MAP_FIXED) != 0, is_watched_and_shared(c, d))
CALLSIFT_CHANGES_MAPPING(mprotect, true, false)
CALLSIFT_CHANGES_MAPPING(mremap, true, false)
CALLSIFT_CHANGES_MAPPING(munmap, note_unmapping(address, size), false)
CALLSIFT_CHANGES_MAPPING(pkey_mprotect, note_protection_keys(), false)

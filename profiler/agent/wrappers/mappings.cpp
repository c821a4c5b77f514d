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

namespace callsift::agent {

using Word = std::uint64_t;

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

static bool note_protection_keys() {
  modes_in_use.protection_keys = true;
  return true;
}

}  // namespace callsift::agent

#define CALLSIFT_CHANGES_MAPPING(name, does)                                       \
  CALLSIFT_NEXT(name);                                                             \
  namespace callsift::agent {                                                      \
  CALLSIFT_EXPORT Word wrap_##name(Word, Word, Word, Word, Word, Word) asm(#name); \
  Word wrap_##name(Word address, Word size, Word c, Word d, Word e, Word f) {      \
    if (does) before_mapping_changes(address, size);                               \
    return next_##name.get<decltype(wrap_##name)>()(address, size, c, d, e, f);    \
  }                                                                                \
  }

CALLSIFT_CHANGES_MAPPING(mmap, (d & MAP_FIXED) != 0)
CALLSIFT_CHANGES_MAPPING(mmap64, (d & MAP_FIXED) != 0)
CALLSIFT_CHANGES_MAPPING(mprotect, true)
CALLSIFT_CHANGES_MAPPING(mremap, true)
CALLSIFT_CHANGES_MAPPING(munmap, true)
CALLSIFT_CHANGES_MAPPING(pkey_mprotect, note_protection_keys())

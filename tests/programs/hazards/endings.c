// Works, and then ends in every way.
#include "tests/programs/hazards/cases.h"

#define ENDING(name, statement) \
  CASE(name) {                  \
    work(1);                    \
    statement;                  \
  }

static int* volatile nowhere;

ENDING(by_exit_at_once, _exit(5))
ENDING(by_quick_exit, quick_exit(6))
ENDING(by_abort, abort())
ENDING(by_fault, *nowhere = 1)
ENDING(by_breakpoint, __asm__ volatile("int3"))
ENDING(by_sigkill, raise(SIGKILL))
ENDING(by_real_time_signal, kill(getpid(), SIGRTMAX - 3))
// As a terminal does for Ctrl-C, to the whole group.
ENDING(by_interrupt, (signal(SIGINT, SIG_DFL), kill(0, SIGINT)))

static void* spin(void* unused) {
  for (;;) {
    compute(20000);
    usleep(100);
  }
  return unused;
}

static void* work_and_exit(void* unused) {
  work(1);
  exit(unused == NULL ? 7 : 0);
}

CASE(by_exit_among_threads) {
  start_thread(spin, NULL);
  start_thread(work_and_exit, NULL);
  spin(NULL);
}

static void work_at_exit(void) { work(1); }

CASE(works_at_exit) { atexit(work_at_exit); }

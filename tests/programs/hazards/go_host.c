// Calls Go from threads with and without an alternate stack, while a handler of its own interrupts
// the goroutines, whose stacks have no room for it.
#include "tests/programs/hazards/cases.h"

long inGo(void);

static void use_some_stack(int number) {
  volatile char room[16 << 10];
  for (size_t at = 0; at < sizeof room; at += 8) room[at] = (char)number;
}

static void* call_go(void* stack) {
  if (stack != NULL) CHECK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = 64 << 10}, NULL) == 0);
  printf("%ld\n", inGo());
  return NULL;
}

CASE(calls_go) {
  static char stack[64 << 10];
  inGo();
  handle(SIGPROF, use_some_stack, SA_ONSTACK | SA_RESTART);
  fire_every(ITIMER_PROF, 1000);
  pthread_join(start_thread(call_go, stack), NULL);
  pthread_join(start_thread(call_go, NULL), NULL);
}

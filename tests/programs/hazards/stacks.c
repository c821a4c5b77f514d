// Runs on small, foreign, deep and oddly shaped stacks.
#include <alloca.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "tests/programs/hazards/cases.h"

enum { kPage = 4096, kSmall = 16 << 10, kPaint = 0x5a };

static char* guarded_stack(size_t size) {
  char* mapping = mmap(NULL, size + kPage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  CHECK(mapping != MAP_FAILED && mprotect(mapping, kPage, PROT_NONE) == 0);
  return memset(mapping + kPage, kPaint, size);
}

static size_t bytes_used(const char* stack, size_t size) {
  while (size > 0 && *stack == kPaint) ++stack, --size;
  return size;
}

static void* fill_small_stack(void* unused) {
  volatile char room[10 << 10];
  room[0] = 0;
  work(1 + room[0]);
  usleep(2000);
  return unused;
}

CASE(small_thread) {
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kSmall);
  CHECK(pthread_create(&thread, &attributes, fill_small_stack, NULL) == 0);
  pthread_join(thread, NULL);
}

static ucontext_t scheduler, fiber;

static size_t run_fiber(void (*routine)(void), int turns) {
  getcontext(&fiber);
  fiber.uc_stack = (stack_t){.ss_sp = guarded_stack(kSmall), .ss_size = kSmall};
  fiber.uc_link = &scheduler;
  makecontext(&fiber, routine, 0);
  while (turns-- > 0) swapcontext(&scheduler, &fiber);
  return bytes_used(fiber.uc_stack.ss_sp, kSmall);
}

static void work_on_fiber(void) {
  for (int turn = 0; turn < 100; ++turn) {
    work(0.01);
    swapcontext(&fiber, &scheduler);
  }
}

static void sleep_on_fiber(void) { usleep(5000); }

// The figures are those of docs/safety.md: a sample takes nothing, and a wrapped call under 1 KiB.
CASE(small_fiber) {
  printf("%zu bytes\n", run_fiber(work_on_fiber, 101));
  CHECK(run_fiber(sleep_on_fiber, 1) < 1024 + 256);
}

KEPT_APART static void work_in_handler(int number) {
  stack_t seen;
  CHECK(sigaltstack(NULL, &seen) == 0 && seen.ss_flags == SS_ONSTACK);
  work(number > 0 ? 0.5 : 0);
}

static void use_alternate_stack(size_t size) {
  const stack_t own = {.ss_sp = guarded_stack(size), .ss_size = size};
  const stack_t none = {.ss_flags = SS_DISABLE};
  stack_t seen;
  NEEDS(sigaltstack(&own, &seen) == 0);
  CHECK(seen.ss_flags == SS_DISABLE);
  handle(SIGUSR1, work_in_handler, SA_ONSTACK);
  raise(SIGUSR1);
  CHECK(sigaltstack(&none, &seen) == 0 && seen.ss_sp == own.ss_sp && seen.ss_size == size);
  munmap(own.ss_sp, size);
}

CASE(alternate_stacks) {
  use_alternate_stack(8 << 10);
  use_alternate_stack(64 << 10);
}

KEPT_APART static void descend(int depth) {
  if (depth > 1) {
    descend(depth - 1);
  } else {
    work(1);
  }
}

CASE(deep) { descend(atoi(operands[0])); }

KEPT_APART static void with_alloca(int depth) {
  volatile char* room = alloca(100 * depth + 1);
  room[0] = 0;
  if (depth > 0) with_alloca(depth - 1);
  work(0.1 + room[0]);
}

CASE(uses_alloca) { with_alloca(9); }

// Arguments on the stack, over-alignment and `alloca` together make GCC describe it by expressions.
KEPT_APART static void realigned(int depth, int b, int c, int d, int e, int f, int g) {
  _Alignas(128) volatile char aligned[128];
  volatile char* room = alloca(depth + 1);
  aligned[0] = room[0] = 0;
  if (depth > 0) realigned(depth - 1, b, c, d, e, f, g);
  work(0.25 + aligned[0] + g);
}

CASE(realigns) { realigned(3, 0, 0, 0, 0, 0, 0); }

// Every frame takes the slow way through the unwinder, so that one walk outlasts many periods.
KEPT_APART static void descend_realigned(int depth, int b, int c, int d, int e, int f, int g) {
  _Alignas(64) volatile char aligned[8];
  volatile char* room = alloca(depth % 8 + 1);
  aligned[0] = room[0] = 0;
  if (depth > 0) descend_realigned(depth - 1, b, c, d, e, f, g);
  if (depth == 0) {
    const double start = cpu_seconds();
    compute(atol(operands[1]) + aligned[0] + g);
    fprintf(stderr, "took %f\n", cpu_seconds() - start);
  }
}

CASE(dear_to_walk) { descend_realigned(atoi(operands[0]), 0, 0, 0, 0, 0, 0); }

static void say_overflow(int number) { _exit(number); }

KEPT_APART static void overflow(volatile char* outer) {
  volatile char room[256];
  room[0] = outer[0];
  if (room[0] == 0) overflow(room);
}

CASE(catches_overflow) {
  const stack_t own = {.ss_sp = guarded_stack(kSmall), .ss_size = kSmall};
  NEEDS(sigaltstack(&own, NULL) == 0);
  handle(SIGSEGV, say_overflow, SA_ONSTACK);
  work(1);
  overflow((char[]){0});
}

// Threads whose state is known at every moment, for a second and a half. `starved` never blocks,
// and shares a CPU with `rival`, which outweighs it; so does `late`, after one nap. `chain` goes
// from one long wait into the next, by turns through the C library and past it. `mixed` does a
// little of everything.
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/programs/work.h"

static double end;

INLINED void nap(int is_raw, double seconds) {
  const struct timespec time = {0, (long)(seconds * 1e9)};
  long result = SYS_nanosleep;
  if (!is_raw) return (void)nanosleep(&time, NULL);
  __asm__ volatile("syscall" : "+a"(result) : "D"(&time), "S"(0) : "rcx", "r11", "memory");
}

static void* spin(void* cpu) {
  sched_setaffinity(0, sizeof(cpu_set_t), cpu);
  while (wall_seconds() < end) compute(10000);
  return NULL;
}

static void* rival(void* cpu) {
  prctl(PR_SET_NAME, "rival");
  return spin(cpu);
}

static void* starved(void* cpu) {
  prctl(PR_SET_NAME, "starved");
  setpriority(PRIO_PROCESS, (id_t)syscall(SYS_gettid), 19);
  return spin(cpu);
}

static void* late(void* cpu) {
  prctl(PR_SET_NAME, "late");
  nap(0, 0.001);
  setpriority(PRIO_PROCESS, (id_t)syscall(SYS_gettid), 19);
  return spin(cpu);
}

static void* chain(void* unused) {
  prctl(PR_SET_NAME, "chain");
  for (int turn = 0; turn < 5; ++turn) nap(turn % 2, turn < 2 ? 0.65 : 0.1);
  return unused;
}

static void* mixed(void* unused) {
  prctl(PR_SET_NAME, "mixed");
  for (uint64_t random = 1; wall_seconds() < end;) {
    const double scale = random_between(&random, 0, 1) < 0.9 ? 0.0005 : 0.03;
    burn(random_between(&random, 0, scale / 2));
    nap(random_between(&random, 0, 1) < 0.5, random_between(&random, 0, scale));
  }
  return unused;
}

int main(void) {
  void* (*const lives[])(void*) = {rival, starved, late, chain, mixed};
  pthread_t threads[5];
  cpu_set_t cpu;
  CPU_ZERO(&cpu);
  CPU_SET(sched_getcpu(), &cpu);
  end = wall_seconds() + 1.5;
  for (int n = 0; n < 5; ++n) pthread_create(&threads[n], NULL, lives[n], &cpu);
  for (int n = 0; n < 5; ++n) pthread_join(threads[n], NULL);
}

// Parallel regions whose callers are known by construction. Only workers run `worker_of_a`, and
// only in regions that `caller_a` opened; and so on. It prints the CPU time that each took.
#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))
typedef void (*Work)(long);

static atomic_long spent_ns[2];

static long cpu_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1000000000 + now.tv_nsec;
}

APART static long burn(long microseconds) {
  const long start = cpu_ns();
  long elapsed = 0;
  microseconds += microseconds * (start % 101 - 50) / 100;  // so that it keeps time with no clock
  for (; elapsed < microseconds * 1000; elapsed = cpu_ns() - start) {
    for (int step = 0; step < 30000; ++step) __asm__ volatile("");
  }
  return elapsed;
}

APART static void worker_of_a(long microseconds) { spent_ns[0] += burn(microseconds); }
APART static void worker_of_b(long microseconds) { spent_ns[1] += burn(microseconds); }
APART static void sleeper_of_a(long microseconds) { usleep(microseconds); }

// No wrapper sees this wait, so only a look from outside can find it.
APART static void sleeper_of_b(long microseconds) {
  const struct timespec time = {0, microseconds * 1000};
  long result = SYS_nanosleep;
  __asm__ volatile("syscall" : "+a"(result) : "D"(&time), "S"(NULL) : "rcx", "r11", "memory");
}

APART static void region(Work work, long masters, long workers) {
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() != 0) {
    work(workers);
  } else {
    burn(masters);
  }
}

APART static void nested(Work work, long masters, long workers) {
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() != 0) region(work, masters, workers);
}

APART static void tasks(Work work, long masters, long workers) {
#pragma omp parallel num_threads(2)
#pragma omp master
  {
    // The worker's own body is empty, so it finds the task in the region's closing barrier.
    atomic_int is_taken = 0;
#pragma omp task shared(is_taken)
    {
      is_taken = 1;
      work(workers);
    }
    // Even bare, libomp 14 now and then lets the worker sleep through it. Then the master runs it.
    for (int naps = 0; !is_taken && naps < 500; ++naps) usleep(50);
    burn(masters);
  }
}

static void (*shape)(Work, long, long) = region;
static Work work_a = worker_of_a, work_b = worker_of_b;
static long scale = 1;

// The master's split is 1:6 and the worker's 3:1. The second's frame is large and never written,
// so that the first's frames lie on in it.
APART static void caller_a(void) { shape(work_a, 50 * scale, 600 * scale); }
APART static void caller_b(void) {
  char room[4096];
  __asm__ volatile("" : : "r"(room) : "memory");
  shape(work_b, 300 * scale, 200 * scale);
}

static long rounds;

static void* repeat(void* caller) {
  for (long round = 0; round < rounds; ++round) ((void (*)(void))caller)();
  return NULL;
}

APART static void serial(void) { burn(600000); }

APART int run_teams(const char* mode, long count) {
  rounds = count;
  omp_set_max_active_levels(2);
  if (strcmp(mode, "nested") == 0) shape = nested;
  if (strcmp(mode, "tasks") == 0) shape = tasks;
  if (strcmp(mode, "long") == 0) scale = 400;
  if (strcmp(mode, "sleep") == 0) work_a = sleeper_of_a, work_b = sleeper_of_b, scale = 40;
  if (strcmp(mode, "pthreads") == 0) {
    // In the second pair, libomp gives a master the workers that another has left.
    for (int pair = 0; pair < 2; ++pair) {
      pthread_t masters[2];
      pthread_create(&masters[pair], NULL, repeat, (void*)caller_a);
      pthread_create(&masters[1 - pair], NULL, repeat, (void*)caller_b);
      for (int index = 0; index < 2; ++index) pthread_join(masters[index], NULL);
    }
  } else {
    for (long round = 0; round < rounds; ++round) {
      caller_a();
      caller_b();
    }
  }
  if (strcmp(mode, "idle") == 0) serial();
  printf("%ld %ld\n", spent_ns[0] / 1000, spent_ns[1] / 1000);
  return 0;
}

int main(int argc, char** argv) { return argc == 3 ? run_teams(argv[1], atol(argv[2])) : 2; }

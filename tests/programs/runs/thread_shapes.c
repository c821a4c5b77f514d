// `thread_shapes SHAPE THREADS [LOG]` shares a fixed job among threads, in a way that scales badly
// for a known reason. It appends its own wall and CPU time to LOG.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { kJobMs = 120, kIncrements = 20000000, kMostThreads = 8 };

static int threads;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_spinlock_t spin;
static _Alignas(64) long counters[kMostThreads];

static double now(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

// A macro, so that the time is its user's own. On a busy machine, reading the CPU clock ends a
// thread's turn just before each tick, so tests build both.
#ifdef READS_CPU_CLOCK
#define USE_CPU(ms)                                                     \
  for (const double end = now(CLOCK_THREAD_CPUTIME_ID) + (ms) / 1000.0; \
       now(CLOCK_THREAD_CPUTIME_ID) < end;)                             \
    for (volatile int step = 0; step < 50000; ++step) continue
#else
#define USE_CPU(ms)                                               \
  for (long step = 0, x = 3; step < (long)((ms)*1000000); ++step) \
  __asm__ volatile("imul %0, %0" : "+r"(x))
#endif

#define NAMED __attribute__((noipa)) static void

NAMED scale_well(double ms) { USE_CPU(ms / threads); }
NAMED work_alone(void) { USE_CPU(kJobMs); }
NAMED repeat_for_each_thread(void) { USE_CPU(kJobMs); }

// Does the next piece of the job, if there is one. All threads therefore end together.
NAMED hold(int* more) {
  static int pieces = kJobMs;
  *more = pieces-- > 0;
  USE_CPU(*more);
}

NAMED count_side_by_side(long thread) {
  for (long i = 0; i < kIncrements / threads; ++i) {
    __atomic_fetch_add(&counters[thread], 1, __ATOMIC_RELAXED);
  }
}

NAMED take_mutex(void) {
  for (int more = 1; more; pthread_mutex_unlock(&mutex)) {
    pthread_mutex_lock(&mutex);
    hold(&more);
  }
}

NAMED take_turns_spinning(void) {
  for (int more = 1; more; pthread_spin_unlock(&spin)) {
    pthread_spin_lock(&spin);
    hold(&more);
  }
}

static const char* shape;
static int is(const char* name) { return strcmp(shape, name) == 0; }

static void* work(void* index) {
  if (is("sharing")) count_side_by_side((long*)index - counters);
  if (is("dearer")) repeat_for_each_thread();
  if (is("sleeping")) usleep(3000 * kJobMs / threads);
  if (is("mutex")) take_mutex();
  if (is("spin")) take_turns_spinning();
  if (!is("sleeping")) scale_well(is("parallel") ? kJobMs : kJobMs / 5.0);
  return NULL;
}

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  const double start = now(CLOCK_MONOTONIC);
  shape = argv[1];
  threads = atoi(argv[2]);
  pthread_spin_init(&spin, PTHREAD_PROCESS_PRIVATE);
  if (is("serial")) work_alone();
  pthread_t workers[kMostThreads];
  for (int i = 0; i < threads; ++i) pthread_create(&workers[i], NULL, work, &counters[i]);
  for (int i = 0; i < threads; ++i) pthread_join(workers[i], NULL);
  FILE* log = argc > 3 ? fopen(argv[3], "a") : NULL;
  if (log == NULL) return 0;
  fprintf(log, "%d %f %f\n", threads, now(CLOCK_MONOTONIC) - start, now(CLOCK_PROCESS_CPUTIME_ID));
  return fclose(log);
}

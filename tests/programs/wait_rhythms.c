// Waits in `first` and in `second` by turns, and prints the share of its blocked time that was in
// `first`. It measures that itself: the time in each, less what the scheduler counted as running or
// as waiting for a CPU.
//
//   wait_rhythms LIFE PACE FIRST_CALL SECOND_CALL SHARE PERIOD_US WORK_US ROUNDS SECONDS
//
// LIFE is main, thread or process; the last two start a new one for every ROUNDS rounds. PACE is
// timer (deadlines that are multiples of the period), sleep or random. A CALL is wrapped, raw
// for one that no library makes, or crowded for a wrapped one that follows many quick calls.
// WORK_US of computing comes before each wait in `first`.
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/programs/work.h"

static struct {
  double blocked[2];
  uint64_t random;
} * shared;
static const char* pace;
static int is_raw[2], quick_calls[2];
static double share, period, work, end;
static long rounds;

INLINED void sleep_until(int raw, double deadline) {
  const struct timespec time = {(time_t)deadline,
                                (long)((deadline - (double)(time_t)deadline) * 1e9)};
  if (!raw) {
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
    return;
  }
  long result = SYS_clock_nanosleep;
  register long remaining __asm__("r10") = 0;
  __asm__ volatile("syscall"
                   : "+a"(result)
                   : "D"(CLOCK_MONOTONIC), "S"(TIMER_ABSTIME), "d"(&time), "r"(remaining)
                   : "rcx", "r11", "memory");
}

KEPT_APART void first(double deadline) { sleep_until(is_raw[0], deadline); }
KEPT_APART void second(double deadline) { sleep_until(is_raw[1], deadline); }

static double time_runnable(int schedstat) {
  char text[96] = "";
  unsigned long long running = 0, runnable = 0;
  if (syscall(SYS_pread64, schedstat, text, sizeof text - 1, 0) <= 0 ||
      sscanf(text, "%llu %llu", &running, &runnable) != 2) {
    exit(1);
  }
  return (double)runnable / 1e9;
}

/// A clock that runs only while the thread is blocked. A preemption must not fall between its
/// parts.
static double time_blocked(int schedstat) {
  for (;;) {
    const double runnable = time_runnable(schedstat);
    const double running = cpu_seconds();
    const double now = wall_seconds();
    if (time_runnable(schedstat) == runnable) return now - running - runnable;
  }
}

KEPT_APART void one_round(int schedstat, double* blocked_so_far) {
  const int by_timer = strcmp(pace, "timer") == 0;
  const double start = (double)((long)(wall_seconds() / period + 0.1)) * period;
  if (work > 0) burn(work);
  for (int site = 0; site < 2; ++site) {
    // The same function, which refuses this at once.
    for (int call = 0; call < quick_calls[site]; ++call) clock_nanosleep(CLOCK_MONOTONIC, 0, 0, 0);
    double length = period * (site == 0 ? share : 1 - share);
    if (strcmp(pace, "random") == 0) length *= random_between(&shared->random, 0.1, 1.9);
    const double deadline =
        by_timer ? start + (site == 0 ? length : period) : wall_seconds() + length;
    site == 0 ? first(deadline) : second(deadline);
    const double blocked = time_blocked(schedstat);
    shared->blocked[site] += blocked - *blocked_so_far;
    *blocked_so_far = blocked;
  }
}

static void* live(void* unused) {
  const int schedstat = open("/proc/thread-self/schedstat", O_RDONLY);
  double blocked = time_blocked(schedstat);
  for (long round = 0; round < rounds && wall_seconds() < end; ++round)
    one_round(schedstat, &blocked);
  close(schedstat);
  return unused;
}

int main(int count, char** words) {
  if (count != 10) return 2;
  shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  shared->random = (uint64_t)getpid();
  const char* life = words[1];
  pace = words[2];
  for (int site = 0; site < 2; ++site) {
    is_raw[site] = strcmp(words[3 + site], "raw") == 0;
    quick_calls[site] = strcmp(words[3 + site], "crowded") == 0 ? 256 : 0;
  }
  share = atof(words[5]);
  period = atof(words[6]) / 1e6;
  work = atof(words[7]) / 1e6;
  rounds = atol(words[8]);
  end = wall_seconds() + atof(words[9]);
  prctl(PR_SET_TIMERSLACK, 1000);
  while (wall_seconds() < end) {
    pthread_t thread;
    if (strcmp(life, "main") == 0) {
      live(NULL);
    } else if (strcmp(life, "thread") == 0) {
      if (pthread_create(&thread, NULL, live, NULL) != 0) return 1;
      pthread_join(thread, NULL);
    } else if (fork() == 0) {
      live(NULL);
      exit(0);
    } else {
      wait(NULL);
    }
  }
  printf("%.5f\n", shared->blocked[0] / (shared->blocked[0] + shared->blocked[1]));
}

// Measures how long each sample stops a thread: pause DEPTH SECONDS [own-timer].
// The thread spins on the time-stamp counter, where a sample is a gap. Every other 5 ms, the
// profiler's handlers are swapped for an empty one. Prints the median gap with the profiler's
// handlers and with the empty one, in microseconds, and the median ratio of neighbouring slices.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include "tests/programs/work.h"

enum { kMostGaps = 256, kMostPairs = 4096, kSignals = 64 };

// The kernel's own structure and call, since a profiler may wrap both `sigaction` and `syscall`.
static struct Action {
  void (*handler)(int);
  unsigned long flags, restorer, mask;
} installed[kSignals + 1];

static double cycles_per_us;

static volatile int was_empty;

static void do_nothing(int signal) { was_empty = signal; }

static void exchange_action(long signal, const struct Action* wanted, struct Action* before) {
  register long mask_size __asm__("r10") = sizeof wanted->mask;
  long result = SYS_rt_sigaction;
  __asm__ volatile("syscall"
                   : "+a"(result)
                   : "D"(signal), "S"(wanted), "d"(before), "r"(mask_size)
                   : "rcx", "r11", "memory");
}

static void use_handlers(int empty) {
  for (int signal = 1; signal <= kSignals; ++signal) {
    struct Action action = installed[signal];
    if (action.handler == SIG_DFL || action.handler == SIG_IGN) continue;
    if (empty) action.handler = do_nothing;
    exchange_action(signal, &action, NULL);
  }
}

static int compare(const void* left, const void* right) {
  return (*(const double*)left > *(const double*)right) -
         (*(const double*)left < *(const double*)right);
}

static double median(double* values, int count) {
  qsort(values, count, sizeof *values, compare);
  return count > 0 ? values[count / 2] : 0;
}

INLINED double median_gap_of_slice(void) {
  double gaps[kMostGaps];
  int count = 0;
  const uint64_t shortest = (uint64_t)(2 * cycles_per_us);
  uint64_t last = __builtin_ia32_rdtsc();
  for (const uint64_t end = last + (uint64_t)(5000 * cycles_per_us); last < end;) {
    const uint64_t now = __builtin_ia32_rdtsc();
    if (now - last > shortest && count < kMostGaps)
      gaps[count++] = (double)(now - last) / cycles_per_us;
    last = now;
  }
  return median(gaps, count);
}

KEPT_APART void measure(double seconds) {
  static double full[kMostPairs], empty[kMostPairs], ratios[kMostPairs];
  int pairs = 0;
  for (const double end = wall_seconds() + seconds; wall_seconds() < end && pairs < kMostPairs;) {
    use_handlers(1);
    empty[pairs] = median_gap_of_slice();
    use_handlers(0);
    full[pairs] = median_gap_of_slice();
    if (empty[pairs] == 0 || full[pairs] == 0) continue;
    ratios[pairs] = full[pairs] / empty[pairs];
    ++pairs;
  }
  printf("%f %f %f\n", median(full, pairs), median(empty, pairs), median(ratios, pairs));
}

KEPT_APART void descend(long depth, double seconds) {
  volatile long local = depth;
  depth > 0 ? descend(depth - 1, seconds) : measure(seconds);
  (void)local;
}

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  const double start = wall_seconds();
  const uint64_t first = __builtin_ia32_rdtsc();
  usleep(20000);
  cycles_per_us = (double)(__builtin_ia32_rdtsc() - first) / (wall_seconds() - start) / 1e6;
  if (argc > 3) {  // the floor, for a profiler that has no handler to swap
    signal(SIGALRM, do_nothing);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 250}, {0, 250}}, NULL);
  }
  for (int signal = 1; signal <= kSignals; ++signal) {
    exchange_action(signal, NULL, &installed[signal]);
  }
  descend(strtol(argv[1], NULL, 10), strtod(argv[2], NULL));
  const int has_handlers = getenv("LD_PRELOAD") != NULL || argc > 3;
  return has_handlers && !was_empty;  // then nothing was compared
}

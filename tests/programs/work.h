// Known amounts of work for test programs, in C or C++. Amounts are CPU time, so they hold on a
// busy machine.
#pragma once

#include <stdint.h>
#include <time.h>

#ifdef __clang__
#define KEPT_APART __attribute__((noinline))
#else
#define KEPT_APART __attribute__((noipa))
#endif
#define INLINED static inline __attribute__((always_inline))

INLINED double seconds_on(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

INLINED double cpu_seconds(void) { return seconds_on(CLOCK_THREAD_CPUTIME_ID); }
INLINED double wall_seconds(void) { return seconds_on(CLOCK_MONOTONIC); }

/// About a nanosecond a step.
INLINED void compute(long steps) {
  uint64_t value = 1;
  for (long step = 0; step < steps; ++step) {
    value = value * 6364136223846793005U + 1;
    __asm__ volatile("" : "+r"(value));
  }
}

/// Nearly all of it is self time of the function that this is inlined into. On a shared CPU, each
/// reading of the clock lets the scheduler end the turn before a tick can fall, so tests build
/// both.
#ifdef READS_CPU_CLOCK
INLINED void burn(double seconds) {
  const double end = cpu_seconds() + seconds;
  while (cpu_seconds() < end) compute(100000);
}
#else
INLINED void burn(double seconds) {
  const double start = cpu_seconds();
  double steps_done = 0;
  for (double spent = 0; spent < seconds; spent = cpu_seconds() - start) {
    const double half_of_the_rest = spent > 0 ? steps_done * (seconds - spent) / spent / 2 : 0;
    const long steps = 20000 + (long)half_of_the_rest;
    compute(steps);
    steps_done += (double)steps;
  }
}
#endif

/// Uniform in [low, high).
INLINED double random_between(uint64_t* state, double low, double high) {
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  return low + (high - low) * (double)(*state >> 11) / 9007199254740992.0;
}

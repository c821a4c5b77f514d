// Computes in one place for half a second. The argument says when it looks at the clock: `never`,
// after steps of `random` length, or to start each step just before a `tick`.
#include <string.h>

#include "tests/programs/work.h"

KEPT_APART void step(long length) { compute(length); }

int main(int count, char** words) {
  if (count != 2) return 2;
  struct timespec resolution;
  clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
  const double tick = (double)resolution.tv_nsec / 1e9;
  uint64_t seed = 1;
  if (strcmp(words[1], "never") == 0) step(500000000);
  for (int done = 0; strcmp(words[1], "random") == 0 && done < 150; ++done) {
    step((long)random_between(&seed, 0, tick * 1.5e9));
    wall_seconds();
  }
  for (int done = 0; strcmp(words[1], "tick") == 0 && done < 0.5 / tick + 100; ++done) {
    const double start = ((double)(long)(wall_seconds() / tick) + 15.0 / 16) * tick;
    while (wall_seconds() < start) continue;
    step((long)(tick * 0.4e9));
  }
}

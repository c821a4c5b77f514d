// The library that odd_targets loads. Another version has another name for its inner function.
#ifndef INNER
#define INNER inner_of_old_version
#endif

__attribute__((noinline)) void INNER(long steps) {
  for (volatile long step = 0; step < steps; ++step) continue;
}

void spin_in_library(long steps) { INNER(steps); }

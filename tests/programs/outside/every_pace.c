// One thread after another runs rounds that are half `first` and half `second`: every_pace
// PERIOD_US. Their paces cover all that a clock's period may be, so one of them keeps step with any
// fixed one.
#include <pthread.h>
#include <stdlib.h>

#include "tests/programs/work.h"

enum { kPaces = 21, kRounds = 250 };

INLINED void spin_until(double end) {
  while (wall_seconds() < end) compute(3000);
}

KEPT_APART void first(double end) { spin_until(end); }
KEPT_APART void second(double end) { spin_until(end); }

static void* run_rounds(void* seconds) {
  const double pace = *(double*)seconds, start = wall_seconds();
  for (int round = 0; round < kRounds; ++round) {
    first(start + (round + 0.5) * pace);
    second(start + (round + 1) * pace);
  }
  return NULL;
}

int main(int count, char** words) {
  if (count != 2) return 2;
  for (int index = 0; index < kPaces; ++index) {
    double pace = strtod(words[1], NULL) / 1e6 * (0.96 + 0.08 * index / (kPaces - 1));
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_rounds, &pace) != 0) return 1;
    pthread_join(thread, NULL);
  }
  return 0;
}

// A team takes turns in a critical section that lasts 30 ms: openmp_critical busy|sleeping
#include <unistd.h>

#include "tests/programs/work.h"

static int sleeps;

KEPT_APART void holding_function(void) { sleeps ? (void)usleep(30000) : burn(0.03); }

KEPT_APART void waiting_function(void) {
#pragma omp critical(ledger)
  holding_function();
}

int main(int argc, char** argv) {
  sleeps = argc > 1 && argv[1][0] == 's';
#pragma omp parallel num_threads(3)
  for (int round = 0; round < 5; ++round) waiting_function();
  return 0;
}

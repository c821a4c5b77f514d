// A team takes turns in a critical section that lasts 30 ms.
#include <unistd.h>

#include "tests/programs/work.h"

KEPT_APART void holding_function(void) { burn(0.03); }

KEPT_APART void waiting_function(void) {
#pragma omp critical(ledger)
  holding_function();
}

int main(void) {
#pragma omp parallel num_threads(3)
  for (int round = 0; round < 5; ++round) waiting_function();
  return 0;
}

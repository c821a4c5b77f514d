// 300 short OpenMP regions, in each of which the worker has ten times the master's work.
#include <omp.h>

#include "tests/programs/work.h"

KEPT_APART void heavy(void) { compute(2000000); }
KEPT_APART void light(void) { compute(200000); }

int main(void) {
  for (int region = 0; region < 300; ++region) {
#pragma omp parallel num_threads(2)
    omp_get_thread_num() == 1 ? heavy() : light();
  }
  return 0;
}

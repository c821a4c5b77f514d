// Two threads wait for a critical section, a lock and a barrier in turn; then one idles in the
// pool.
#include <omp.h>
#include <unistd.h>

#include "work.h"

static omp_lock_t lock;

KEPT_APART void in_critical(void) {
#pragma omp critical
  usleep(100000);
}

KEPT_APART void under_lock(void) {
  omp_set_lock(&lock);
  usleep(100000);
  omp_unset_lock(&lock);
}

KEPT_APART void at_barrier(void) {
  if (omp_get_thread_num() == 0) usleep(100000);
#pragma omp barrier
}

int main(void) {
  omp_init_lock(&lock);
  for (int round = 0; round < 3; ++round) {
#pragma omp parallel num_threads(2)
    {
      at_barrier();
      in_critical();
#pragma omp barrier
      under_lock();
#pragma omp barrier
    }
  }
  return usleep(400000);
}

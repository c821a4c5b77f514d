// A library whose region has its master call back, while the worker spins or sleeps.
#include <omp.h>
#include <unistd.h>

static volatile double sink;

__attribute__((noinline)) void worker_spins(void) {
  for (int step = 0; step < 100000; ++step) sink = step * 0.5;
}

__attribute__((noinline)) void worker_sleeps(void) { usleep(200000); }

void region(void (*callback)(void), int sleeps) {
#pragma omp parallel num_threads(2)
  {
    if (omp_get_thread_num() == 0) {
      callback();
    } else if (sleeps) {
      worker_sleeps();
    } else {
      worker_spins();
    }
  }
}

// `openmp_shapes critical|unbalanced` does a fixed job that OpenMP's threads cannot share.
#include <omp.h>
#include <string.h>
#include <time.h>

#ifdef READS_CPU_CLOCK
static double cpu_ms(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return 1e3 * (double)time.tv_sec + (double)time.tv_nsec / 1e6;
}

__attribute__((noipa)) static void long_piece(long ms) {
  for (const double end = cpu_ms() + (double)ms; cpu_ms() < end;) {
    for (volatile int step = 0; step < 50000; ++step) continue;
  }
}
#else
__attribute__((noipa)) static void long_piece(long about_ms) {
  for (long step = 0, x = 3; step < about_ms * 1000000; ++step) {
    __asm__ volatile("imul %0, %0" : "+r"(x));
  }
}
#endif

__attribute__((noipa)) static void enter_critical(void) {
  static int pieces = 120;
  for (int more = 1; more;) {
#pragma omp critical
    long_piece(more = pieces-- > 0);
  }
}

int main(int argc, char** argv) {
  const int critical = argc > 1 && strcmp(argv[1], "critical") == 0;
#pragma omp parallel
  if (critical) {
    enter_critical();
    long_piece(1);  // keeps the call above from being a jump
  } else if (omp_get_thread_num() == omp_get_num_threads() - 1) {
    long_piece(120);
  }
  return 0;
}

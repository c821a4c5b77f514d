// empty_regions THREADS: prints the median nanoseconds of an empty OpenMP region, opened as
// compiled code does and then through a pointer from `dlsym`, which the agent does not follow. The
// two take turns, so that they meet the same machine.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

typedef void Parallel(void (*)(void*), void*, unsigned, unsigned);
Parallel GOMP_parallel;

enum { kBatch = 200, kMostBatches = 5000 };

static void body(void* data) { (void)data; }

static int by_size(const void* left, const void* right) {
  return (*(const double*)left > *(const double*)right) -
         (*(const double*)left < *(const double*)right);
}

int main(int argc, char** argv) {
  const unsigned threads = argc > 1 ? atoi(argv[1]) : 2;
  Parallel* unseen = (Parallel*)dlsym(RTLD_DEFAULT, "GOMP_parallel");
  static double seconds[2][kMostBatches];
  int batches = 0;
  for (const double end = omp_get_wtime() + 5; batches < kMostBatches && omp_get_wtime() < end;
       ++batches) {
    const double start = omp_get_wtime();
    for (int region = 0; region < kBatch; ++region) GOMP_parallel(body, NULL, threads, 0);
    const double middle = omp_get_wtime();
    for (int region = 0; region < kBatch; ++region) unseen(body, NULL, threads, 0);
    seconds[0][batches] = middle - start;
    seconds[1][batches] = omp_get_wtime() - middle;
  }
  for (int side = 0; side < 2; ++side) {
    qsort(seconds[side], batches, sizeof(double), by_size);
    printf("%.0f ns %s\n", seconds[side][batches / 2] / kBatch * 1e9, side ? "unseen" : "followed");
  }
}

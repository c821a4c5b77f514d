// Prints what a pair of marks costs, and two fenced readings of the counter, in nanoseconds. The
// two take turns in short slices, so that both meet the same machine.
#include <stdio.h>
#include <stdlib.h>

#include "include/callsift.h"
#include "tests/programs/work.h"

enum { kSlices = 2001, kPairsInSlice = 5000 };

KEPT_APART static void marks(void) {
  for (int pair = 0; pair < kPairsInSlice; ++pair) {
    CALLSIFT_BEGIN("a typical name");
    __asm__ volatile("" : : : "memory");  // or the compiler tests for the profiler only once
    CALLSIFT_END("a typical name");
  }
}

KEPT_APART static void readings(void) {
  for (int pair = 0; pair < kPairsInSlice; ++pair) {
    __asm__ volatile("lfence; rdtsc; lfence" : : : "rax", "rdx", "memory");
    __asm__ volatile("lfence; rdtsc; lfence" : : : "rax", "rdx", "memory");
  }
}

static double ns_for_each_pair(void (*slice)(void)) {
  const double start = wall_seconds();
  slice();
  return (wall_seconds() - start) * 1e9 / kPairsInSlice;
}

static int compare(const void* one, const void* other) {
  return (*(const double*)one > *(const double*)other) -
         (*(const double*)one < *(const double*)other);
}

static double median(double* values) {
  qsort(values, kSlices, sizeof *values, compare);
  return values[kSlices / 2];
}

int main(void) {
  static double marked[kSlices], read[kSlices], ratios[kSlices];
  for (int slice = 0; slice < kSlices; ++slice) {
    marked[slice] = ns_for_each_pair(marks);
    read[slice] = ns_for_each_pair(readings);
    ratios[slice] = marked[slice] / read[slice];
  }
  printf("%f %f %f\n", median(marked), median(read), median(ratios));
  return 0;
}

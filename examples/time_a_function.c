// Times two ways to add up an array. See docs/regions.md.
//
//   cc -O2 $(pkg-config --cflags callsift) time_a_function.c -o time_a_function
//   callsift record -o sums -- ./time_a_function
//   callsift report --regions sums.callsift
#include <callsift.h>
#include <stdio.h>

enum { kSize = 2048, kPasses = 200000 };

// Each addition waits for the one before.
static double plain_sum(const double* values) {
  double sum = 0;
  for (int at = 0; at < kSize; ++at) sum += values[at];
  return sum;
}

// Four additions are under way at once.
static double split_sum(const double* values) {
  double a = 0, b = 0, c = 0, d = 0;
  for (int at = 0; at < kSize; at += 4) {
    a += values[at];
    b += values[at + 1];
    c += values[at + 2];
    d += values[at + 3];
  }
  return (a + b) + (c + d);
}

int main(void) {
  static double values[kSize];
  for (int at = 0; at < kSize; ++at) values[at] = at;

  double plain = 0, split = 0;
  for (int pass = 0; pass < kPasses; ++pass) {
    const double* input = values;

    CALLSIFT_BEGIN("plain sum");
    CALLSIFT_KEEP(input);  // the work cannot start before this, or be done once for all passes
    plain = plain_sum(input);
    CALLSIFT_KEEP(plain);  // and it must be finished by this
    CALLSIFT_END("plain sum");

    CALLSIFT_BEGIN("split sum");
    CALLSIFT_KEEP(input);
    split = split_sum(input);
    CALLSIFT_KEEP(split);
    CALLSIFT_END("split sum");
  }
  printf("%.0f %.0f\n", plain, split);
  return 0;
}

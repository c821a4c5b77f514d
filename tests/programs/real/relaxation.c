// An OpenMP program: parallel loops with a barrier between them, and a reduction.
#include <math.h>
#include <stdio.h>

enum { kSize = 500, kSweeps = 40 };
static double grids[2][kSize][kSize];

int main(void) {
  long sum = 0;
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    double(*from)[kSize] = grids[sweep % 2];
    double(*to)[kSize] = grids[1 - sweep % 2];
#pragma omp parallel for num_threads(4) reduction(+ : sum)
    for (int row = 1; row < kSize - 1; ++row) {
      for (int column = 1; column < kSize - 1; ++column) {
        to[row][column] = sin(from[row - 1][column] + from[row + 1][column] + row * column);
        sum += lround(to[row][column]);
      }
    }
  }
  printf("%ld\n", sum);
}

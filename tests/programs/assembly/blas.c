// blas SECONDS SIZE: two callers share that much of the main thread's CPU time in the same
// routines of BLAS, three to one.
#include <cblas.h>
#include <stdlib.h>

#include "tests/programs/work.h"

enum { kSize = 256, kTurns = 5 };
static int n;  // at most kSize
static double a[2 * kSize * kSize], b[2 * kSize * kSize], c[2 * kSize * kSize];

INLINED void multiply(double seconds) {
  const double one[] = {1, 0}, zero[] = {0, 0};
  const enum CBLAS_ORDER order = CblasColMajor;
  const enum CBLAS_TRANSPOSE plain = CblasNoTrans;
  for (const double end = cpu_seconds() + seconds; cpu_seconds() < end;) {
    cblas_dgemm(order, plain, plain, n, n, n, 1, a, n, b, n, 0, c, n);
    cblas_sgemm(order, plain, CblasTrans, n, n, n / 4, 1, (float*)a, n, (float*)b, n, 0, (float*)c,
                n);
    cblas_zgemm(order, plain, plain, n / 3, n / 3, n / 3, one, a, n, b, n, zero, c, n);
    cblas_dtrsm(order, CblasLeft, CblasLower, plain, CblasUnit, n / 2, n / 2, 1, a, n, c, n);
    cblas_dgemv(order, plain, n, n, 1, a, n, b, 1, 0, c, 1);
    cblas_daxpy(n * n, 2, a, 1, c, 1);
    c[0] = cblas_dnrm2(n, a, 1) + cblas_ddot(n * n, a, 1, b, 1);
  }
}

KEPT_APART void three(double seconds) { multiply(seconds); }
KEPT_APART void one(double seconds) { multiply(seconds); }

int main(int count, char** words) {
  if (count != 3) return 2;
  n = atoi(words[2]);
  if (n > kSize) return 2;
  for (int turn = 0; turn < kTurns; ++turn) {
    three(atof(words[1]) / kTurns * 3 / 4);
    one(atof(words[1]) / kTurns / 4);
  }
  return 0;
}

// Rank N does 2N + 1 times rank 0's work in `solve`, and all do the same in `pack`. Those that are
// early spin in MPI_Barrier. Each prints its rank, and the CPU seconds that `solve` took.
#include <mpi.h>
#include <stdio.h>

#include "work.h"

KEPT_APART void solve(int rank) { compute(30000000L * (2 * rank + 1)); }
KEPT_APART void pack(void) { compute(20000000); }

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  double solving = 0;
  for (int step = 0; step < 10; ++step) {
    solving -= cpu_seconds();
    solve(rank);
    solving += cpu_seconds();
    pack();
    MPI_Barrier(MPI_COMM_WORLD);
  }
  printf("%d %f\n", rank, solving);
  return MPI_Finalize();
}

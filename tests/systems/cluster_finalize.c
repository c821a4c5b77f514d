// Over TCP, MPICH 4.0 hangs, with no profiler too, if one rank enters MPI_Finalize while another is
// still in its last call. Linked into a program, this makes the ranks meet first, through files.
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int MPI_Finalize(void) {
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  char name[32];
  snprintf(name, sizeof name, "done.%d", rank);
  close(creat(name, 0600));
  for (int other = 0; other < size; ++other) {
    snprintf(name, sizeof name, "done.%d", other);
    while (access(name, F_OK) != 0) usleep(10000);
  }
  return PMPI_Finalize();
}

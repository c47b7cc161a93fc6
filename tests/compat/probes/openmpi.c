// Open MPI: starts, and reduces
// debian: libopenmpi-dev
// pkg-config: ompi-c
// answer: 42

#include <mpi.h>

#include "probe.h"

const char* probe(void) {
  setenv("OMPI_MCA_ess_singleton_isolated", "1", 1);
  int level, sum = 0;
  REQUIRE(MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level) == MPI_SUCCESS);
  MPI_Allreduce(&(int){42}, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Finalize();
  return answer("%d", sum);
}

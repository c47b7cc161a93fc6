// R: computes a determinant with LAPACK
// debian: r-base-core
// pkg-config: libR
// flags: -DCSTACK_DEFNS
// answer: 5

#include <Rembedded.h>
#include <Rinterface.h>
#include <Rinternals.h>

#include "probe.h"

const char* probe(void) {
  setenv("R_HOME", "/usr/lib/R", 1);
  setenv("R_DEFAULT_PACKAGES", "NULL", 1);
  Rf_initialize_R(3, (char*[]){"R", "--vanilla", "--silent"});
  // R measures the main thread's stack, so on any other thread that check has to be off.
  R_CStackLimit = UINTPTR_MAX;
  setup_Rmainloop();
  return answer("%g", Rf_asReal(R_ParseEvalString("det(matrix(c(2, 1, 1, 3), 2))", R_BaseEnv)));
}

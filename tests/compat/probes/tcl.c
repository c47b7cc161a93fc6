// Tcl: formats a date with its script library
// debian: tcl8.6-dev
// pkg-config: tcl8.6
// answer: 1970-01-02

#include <tcl.h>

#include "probe.h"

const char* probe(void) {
  Tcl_FindExecutable(NULL);
  Tcl_Interp* tcl = Tcl_CreateInterp();
  if (Tcl_Init(tcl) == TCL_OK) Tcl_Eval(tcl, "clock format 86400 -gmt 1 -format %Y-%m-%d");
  return Tcl_GetStringResult(tcl);
}

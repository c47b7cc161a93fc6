// A library whose second release changed a struct and kept its soname.
#pragma once

struct Length {
#if UNITS_RELEASE == 1
  int feet;
#else
  double metres;
#endif
  const char* release;
};

Length height_of_mast();

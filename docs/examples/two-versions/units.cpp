#include "units.hpp"

Length height_of_mast() {
#if UNITS_RELEASE == 1
  return {100, "libunits 1"};
#else
  return {30.48, "libunits 2"};
#endif
}

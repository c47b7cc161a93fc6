#include <bulkhead/bulkhead.hpp>
#include <utility>

#include "units.hpp"

/// Asks its own libunits once, and then stays idle.
class Measure : public bulkhead::Spout {
 public:
  bulkhead::Poll next_tuple(bulkhead::SpoutCollector& out) override {
    if (std::exchange(asked_, true)) return bulkhead::Poll::idle;
    const Length mast = height_of_mast();
#if UNITS_RELEASE == 1
    out.emit(mast.release, mast.feet, "ft");
#else
    out.emit(mast.release, mast.metres, "m");
#endif
    return bulkhead::Poll::idle;
  }

 private:
  bool asked_ = false;
};
BULKHEAD_SPOUT(Measure, "measure", "library", "height", "unit");

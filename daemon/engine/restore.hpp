// Reads checkpoints back into tasks, which may be those of another version.
//
// A checkpoint is a Heading, and then for each state of each task a Section and the text of its
// operations. This is a stored format.
#pragma once

#include "daemon/engine/network.hpp"

namespace bulkhead::engine {

struct Heading {
  std::uint64_t id = 0;
  std::uint64_t ending = BH_FRESH;  ///< what the next run is told of this one
  std::uint64_t given_up = 0;
  std::string run;

  static Heading read(Decoder& in);
  void write(std::string& out) const;
};

struct Restored {
  Heading heading;
  bool reshaped = false;  ///< so further changes cannot be added to these checkpoints
};

/// Before the lanes start. Throws if state would be lost unasked.
Restored restore(const Control& control, Network& network);

}  // namespace bulkhead::engine

// What a run is told, and how it ends.
#pragma once

#include "config/topology.hpp"
#include "daemon/engine/checkpoint_store.hpp"

namespace bulkhead::engine {

/// A record that has failed under exactly-once, or that an operator wants skipped. These are kept
/// outside checkpoints, since going back to one must not forget them.
struct Setback {
  std::string spout;
  std::string position;
  std::uint32_t tries = 0;
  bool skip = false;
  std::string reason;
};

struct Options {
  config::Settings settings;
  config::Guarantee guarantee = config::Guarantee::at_least_once;
  config::Limit tuple_bytes = config::Limits{}.tuple_bytes;
  bool active = true;

  CheckpointStore* store = nullptr;  ///< null if nothing is kept
  std::string run;                   ///< streams that have finished in this run do not run again
  bool fresh = false;
  std::vector<std::string> drop_state;  ///< components
  bool drop_misfits = false;            ///< drop what would be refused
  bool refuses_keyed_state = false;
  std::vector<Setback> setbacks;
};

struct Outcome {
  enum class End : std::uint8_t { finished, stopped, failed, rewound };

  End end = End::failed;
  std::string reason;              ///< for a failure, or for going back to the checkpoint
  std::uint64_t given_up = 0;      ///< inputs that were lost for good
  std::optional<Setback> setback;  ///< the record that is to blame for going back
};

}  // namespace bulkhead::engine

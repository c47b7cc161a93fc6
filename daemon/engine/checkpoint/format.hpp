// The bytes of a checkpoint. This is a stored format.
//
// A checkpoint is a header and then sections. A section is a state's descriptor and a text of
// operations on that state. Each state of each task has one section or more, which apply in order.
// A state on disk has one section, whose text is a DiskReference.
#pragma once

#include "daemon/engine/data/encoding.hpp"
#include "daemon/engine/state/state_store.hpp"

namespace bulkhead::engine {

struct CheckpointHeader {
  std::uint64_t id = 0;
  std::uint64_t ending = BH_FRESH;  ///< what the next run is told of this one
  std::uint64_t given_up = 0;
  std::string run;
};

CheckpointHeader read_header(Decoder& in);
void put_header(std::string& out, const CheckpointHeader& header);
StateDescriptor read_descriptor(Decoder& in);
void put_descriptor(std::string& out, const StateDescriptor& state);

}  // namespace bulkhead::engine

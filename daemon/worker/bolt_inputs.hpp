#pragma once

#include "config/graph.hpp"

namespace bulkhead::worker {

/// Sets `topology.inputs` in the config of each native bolt: a list with the component, the stream
/// and the fields of each of its inputs. <bulkhead/inputs.hpp> reads it.
void tell_bolts_their_inputs(config::Graph& graph);

}  // namespace bulkhead::worker

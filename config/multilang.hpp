// Spouts and bolts that are commands, in our keys or as Flux's shell classes.
#pragma once

#include "config/component.hpp"

namespace bulkhead::config {

/// False, with nothing read, if the component is neither.
bool read_multilang(Mapping& keys, Component& component);

}  // namespace bulkhead::config

#pragma once

#include "config/classes.hpp"

namespace bulkhead::config {

/// If the class declares keys: checks the component's `config` and `shared` against them, and adds
/// to the component's the default of each that neither sets.
void apply_declared_keys(const ClassInfo& type, Component& component, const Node& shared,
                         Diagnostics& faults);

}  // namespace bulkhead::config

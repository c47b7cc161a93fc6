// A submit to several nodes, one after the other.
#pragma once

#include "daemon/cli/fleet.hpp"

namespace bulkhead::cli {

/// Changes nothing unless every node answers. If `submit` throws for one, the nodes before it go
/// back to what they ran, and the error says how each has been left.
std::vector<Fleet::Answer> roll_out(
    Fleet& fleet, const std::string& name,
    const std::function<nlohmann::json(const api::Client&)>& submit);

}  // namespace bulkhead::cli

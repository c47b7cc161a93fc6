#pragma once

#include "daemon/api/server.hpp"
#include "daemon/node/uploads.hpp"

namespace bulkhead::api {

/// Version 1 of the API. Both arguments must outlive the loop's run.
std::vector<Route> make_routes(node::Node& node, node::Uploads& uploads);

}  // namespace bulkhead::api

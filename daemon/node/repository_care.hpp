// `repo list`, `verify` and `gc`. Each reads the catalog and many files, so call it in the
// background.
#pragma once

#include "daemon/node/node.hpp"

namespace bulkhead::node {

nlohmann::json list_repository(Node& node);
nlohmann::json verify_repository(Node& node);
nlohmann::json collect_garbage(Node& node);

}  // namespace bulkhead::node

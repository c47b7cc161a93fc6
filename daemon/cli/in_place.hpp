#pragma once

#include "daemon/bundle/project.hpp"
#include "daemon/supervisor/deployment.hpp"

namespace bulkhead::cli {

/// Readies a PATH for a worker on this machine, with its files where they lie.
supervisor::Deployment deploy_in_place(const std::string& path,
                                       const bundle::ProjectOptions& options);

}  // namespace bulkhead::cli

#pragma once

#include "daemon/bundle/project.hpp"
#include "daemon/supervisor/deployment.hpp"

namespace bulkhead::cli {

/// Readies a project for a worker on this machine, with its files where they lie.
supervisor::Deployment deploy_in_place(const bundle::Project& project,
                                       const config::Limits& limits);

}  // namespace bulkhead::cli

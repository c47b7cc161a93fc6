#include "daemon/cli/in_place.hpp"

#include "config/key_order.hpp"

namespace bulkhead::cli {

supervisor::Deployment deploy_in_place(const bundle::Project& project,
                                       const config::Limits& limits) {
  bundle::check_against_node(project.contents.manifest);
  auto deployment = supervisor::make_deployment(config::encode_definition(project.definition),
                                                project.contents, limits);
  deployment.files = project.unpacked;
  deployment.assignment.data_folder = std::filesystem::current_path();
  return deployment;
}

}  // namespace bulkhead::cli

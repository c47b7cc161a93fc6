#include "daemon/cli/in_place.hpp"

#include "config/node_json.hpp"
#include "daemon/cli/project_options.hpp"

namespace bulkhead::cli {

supervisor::Deployment deploy_in_place(const std::string& path,
                                       const bundle::ProjectOptions& options) {
  const bundle::Project project = load_and_warn(path, options);
  bundle::check_against_node(project.contents.manifest);
  auto deployment = supervisor::make_deployment(config::encode(project.definition),
                                                project.contents, options.limits);
  deployment.files = project.unpacked;
  deployment.assignment.data_folder = std::filesystem::current_path();
  return deployment;
}

}  // namespace bulkhead::cli

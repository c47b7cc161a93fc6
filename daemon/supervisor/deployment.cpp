#include "daemon/supervisor/deployment.hpp"

#include <boost/algorithm/string/replace.hpp>

#include "config/node_json.hpp"
#include "daemon/protocol/installation.hpp"

namespace bulkhead::supervisor {
namespace {

std::optional<std::vector<std::string>> input_paths_of(const config::Graph& graph) {
  std::vector<std::string> paths;
  for (const auto& [component, type] : graph.vertices) {
    if (component.role != config::Role::spout) continue;
    const config::Node* path = component.config.find("path");
    if (type.linker_namespace != config::builtin_namespace || type.name != "file-lines" ||
        path == nullptr || path->kind != config::Node::Kind::scalar)
      return std::nullopt;
    paths.push_back(path->text);
  }
  return paths;
}

std::map<std::string, std::string> replaced_outputs_of(const config::Graph& graph) {
  std::map<std::string, std::string> paths;
  for (const auto& [component, type] : graph.vertices) {
    const config::Node* path = component.config.find("path");
    const config::Node* mode = component.config.find("mode");
    if (type.linker_namespace != config::builtin_namespace || type.name != "file-sink" ||
        mode == nullptr || mode->text != "replace" || path == nullptr ||
        path->kind != config::Node::Kind::scalar)
      continue;
    for (std::uint32_t task = 0; task < component.parallelism; ++task) {
      const std::string index = std::to_string(task);
      paths[component.id.text + '.' + index] =
          boost::replace_last_copy(path->text, "{task}", index);
    }
  }
  return paths;
}

}  // namespace

bool Deployment::sources_rewind() const {
  return input_paths && std::ranges::none_of(input_patterns(), [](const posix::PathPattern& path) {
           std::error_code is_a_pattern_or_absent;
           return std::filesystem::is_other(path.text(), is_a_pattern_or_absent);
         });
}

std::vector<posix::PathPattern> Deployment::input_patterns() const {
  std::vector<posix::PathPattern> patterns;
  for (const std::string& path : input_paths.value_or(std::vector<std::string>()))
    patterns.emplace_back(assignment.data_folder, path);
  return patterns;
}

config::Secrets Deployment::secrets() const {
  if (assignment.trial) return {};
  return config::read_secrets(config::decode(assignment.definition), secrets_folder);
}

Deployment Deployment::for_trial() const {
  Deployment trial = *this;
  trial.worker.clear();
  trial.assignment.trial = true;
  return trial;
}

Deployment make_deployment(const nlohmann::json& definition, const bundle::Contents& contents,
                           const config::Limits& limits) {
  config::Diagnostics faults;
  const config::Topology topology =
      config::read_topology(config::decode(definition), limits, faults);
  const config::Graph graph =
      contents.reconcile(topology, protocol::installation().builtins, faults);

  Deployment deployment{.assignment = {.topology = topology.name,
                                       .definition = definition,
                                       .limits = limits.settings()},
                        .worker = topology.worker,
                        .limits = topology.limits,
                        .settings = topology.settings,
                        .load_seconds = limits.load_seconds,
                        .uses_builtins = graph.uses_builtins()};
  for (const bundle::Namespace& space : contents.manifest.namespaces) {
    protocol::Namespace assigned{.name = space.name, .exclude = space.exclude};
    for (const bundle::Library& library : space.libraries) {
      if (library.path.empty()) continue;
      const std::string& path = assigned.bundled.emplace_back(contents.places.at(library.path));
      if (library.is_loaded()) {
        assigned.libraries.push_back(
            {library.name, path, library.use == bundle::Library::Use::plugin});
      }
    }
    deployment.namespaces += assigned.libraries.empty() ? 0 : 1;
    deployment.assignment.namespaces.push_back(std::move(assigned));
  }
  for (const auto& [id, path] : contents.manifest.attachments) {
    deployment.assignment.files[id] = contents.places.at(path);
  }
  for (const auto& [owner, path] : contents.manifest.scripts)
    deployment.assignment.scripts[owner] = contents.places.at(path);
  for (const config::Component& component : topology.components)
    deployment.components.push_back(component.id.text);
  for (const config::Pipeline& pipeline : topology.pipelines)
    deployment.pipelines.push_back(pipeline.id.text);
  for (const config::Task& task : topology.tasks) deployment.tasks.push_back(task.id.text);
  deployment.input_paths = input_paths_of(graph);
  deployment.replaced_outputs = replaced_outputs_of(graph);
  deployment.guarantee = topology.guarantee;
  deployment.assignment.bundle_folder = contents.root;
  return deployment;
}

}  // namespace bulkhead::supervisor

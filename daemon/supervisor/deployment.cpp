#include "daemon/supervisor/deployment.hpp"

#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>

#include "config/node_json.hpp"
#include "daemon/protocol/installation.hpp"

namespace bulkhead::supervisor {
namespace {

/// As in the worker, the component's own key hides the topology's.
config::Node value_of(std::string_view key, const config::Component& component,
                      const config::Node& shared) {
  const config::Node* own = component.config.find(key);
  const config::Node* value = own != nullptr ? own : shared.find(key);
  return value != nullptr ? *value : config::Node();
}

std::string revealed_text(config::Node value, const config::Secrets& secrets) {
  config::reveal(value, secrets);
  return value.text;
}

std::optional<std::vector<config::Node>> input_paths_of(const config::Graph& graph,
                                                        const config::Node& shared) {
  std::vector<config::Node> paths;
  for (const auto& vertex : graph.vertices) {
    const config::Component& component = vertex.component;
    if (component.role != config::Role::spout) continue;
    if (!is_built_in(vertex, "file-lines")) return std::nullopt;
    paths.push_back(value_of("path", component, shared));
  }
  return paths;
}

/// Reading the files again would repeat what such a sink has committed.
bool has_transactional_sink(const config::Graph& graph, const config::Topology& topology) {
  return graph.guarantee == config::Guarantee::exactly_once &&
         std::ranges::any_of(graph.vertices, [&](const auto& vertex) {
           const bool rolls =
               value_of("roll", vertex.component, topology.config).kind != config::Node::Kind::null;
           return is_built_in(vertex, "kafka-sink") || is_built_in(vertex, "postgres-sink") ||
                  is_built_in(vertex, "http-sink") || (is_built_in(vertex, "file-sink") && rolls);
         });
}

std::vector<FileSink> file_sinks_of(const config::Graph& graph, const config::Node& shared) {
  std::vector<FileSink> sinks;
  for (const auto& vertex : graph.vertices) {
    const config::Component& component = vertex.component;
    if (!is_built_in(vertex, "file-sink")) continue;
    sinks.push_back({component.id.text, component.parallelism, value_of("path", component, shared),
                     value_of("mode", component, shared)});
  }
  return sinks;
}

}  // namespace

bool Deployment::sources_rewind(const config::Secrets& secrets) const {
  return input_paths &&
         std::ranges::none_of(input_patterns(secrets), [](const posix::PathPattern& path) {
           std::error_code is_a_pattern_or_absent;
           return std::filesystem::is_other(path.text(), is_a_pattern_or_absent);
         });
}

std::vector<posix::PathPattern> Deployment::input_patterns(const config::Secrets& secrets) const {
  std::vector<posix::PathPattern> patterns;
  for (const config::Node& path : input_paths.value_or(std::vector<config::Node>()))
    patterns.emplace_back(assignment.data_folder, revealed_text(path, secrets));
  return patterns;
}

std::map<std::string, std::filesystem::path> Deployment::replaced_outputs(
    const config::Secrets& secrets, bool from_saved_state) const {
  const bool cuts_all = from_saved_state && guarantee == config::Guarantee::exactly_once;
  std::map<std::string, std::filesystem::path> paths;
  for (const FileSink& sink : file_sinks) {
    if (!cuts_all && !boost::iequals(revealed_text(sink.mode, secrets), "replace")) continue;
    const auto path =
        std::filesystem::path(assignment.data_folder) / revealed_text(sink.path, secrets);
    for (std::uint32_t task = 0; task < sink.parallelism; ++task) {
      const std::string index = std::to_string(task);
      paths[sink.name_of_task(task)] = boost::replace_last_copy(path.string(), "{task}", index);
    }
  }
  return paths;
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
    for (const auto& [original, copy] : space.redirects)
      assigned.redirects[original] = contents.root / copy;
    if (!space.redirects.empty()) assigned.on_demand = contents.libraries_on_demand(space);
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
  deployment.pipelines = topology.pipelines;
  for (const config::Task& task : topology.tasks) deployment.tasks.push_back(task.id.text);
  if (!has_transactional_sink(graph, topology))
    deployment.input_paths = input_paths_of(graph, topology.config);
  deployment.file_sinks = file_sinks_of(graph, topology.config);
  deployment.guarantee = graph.guarantee;
  deployment.backend = topology.state.backend;
  deployment.assignment.bundle_folder = contents.root;
  return deployment;
}

}  // namespace bulkhead::supervisor

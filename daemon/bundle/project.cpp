#include "daemon/bundle/project.hpp"

#include <unistd.h>

#include "config/sources.hpp"
#include "config/yaml.hpp"
#include "daemon/bundle/archive.hpp"
#include "daemon/bundle/gather.hpp"
#include "daemon/bundle/scan.hpp"

namespace bulkhead::bundle {
namespace {

namespace fs = std::filesystem;

bool looks_like_script(const fs::path& file) {
  const std::set<fs::path> endings{".js", ".php", ".pl", ".py", ".rb", ".sh"};
  return endings.contains(file.extension()) && file.string().find(' ') == std::string::npos;
}

void add_scripts(const config::Component& component, const fs::path& root, Project& project,
                 config::BundleSpec& spec, config::Diagnostics& faults) {
  const config::Command& command = component.command;
  if (command.arguments.empty() || command.arguments[0].text.empty()) return;
  // As in Storm, a spout or bolt starts among its resources.
  const fs::path resources = root / "resources";
  const bool has_resources = component.role != config::Role::task && fs::is_directory(resources);
  if (has_resources &&
      std::ranges::count(spec.scripts, "resources", &config::BundleSpec::Script::path) == 0) {
    spec.scripts.push_back({{resources, command.arguments[0]}, "resources"});
  }

  const auto position = command.script();
  if (!position) return;
  const config::Word& script = command.arguments[*position];
  std::error_code no_path;
  const bool is_resource = has_resources && fs::exists(resources / script.text, no_path);
  const fs::path file =
      ((is_resource ? resources : folder_of(script.where)) / script.text).lexically_normal();
  if (*position == 0 && access(file.c_str(), X_OK) != 0) {
    const int error = errno;
    faults.error(script.where,
                 component.label() + ": cannot run " + file.string() + ": " +
                     std::generic_category().message(error),
                 error == EACCES ? "make it executable with chmod +x" : "");
  } else if (fs::is_regular_file(file, no_path)) {
    const fs::path path = config::is_below(file, root)
                              ? file.lexically_relative(root)
                              : fs::path("_scripts") / component.id.text / file.filename();
    spec.scripts.push_back({{file, script}, path, component.label()});
  } else if (looks_like_script(script.text) && script.text.find("${") == std::string::npos) {
    project.warnings.push_back(component.label() + ": there is no " + file.string() + " to bundle");
  }
}

Contents gather_for(Project& project, config::Node document, const ProjectOptions& options,
                    config::Diagnostics& faults) {
  config::substitute(document, options.variables, faults);
  const fs::path folder = fs::canonical(
      fs::is_directory(project.path) ? project.path : fs::absolute(project.path).parent_path());
  config::BundleSpec spec = config::read_bundle_spec(document, faults);
  for (const config::Component* component : project.topology.all_components()) {
    add_scripts(*component, folder, project, spec, faults);
  }
  if (spec.namespaces.front().libraries.empty() && spec.namespaces.front().packages.empty()) {
    scan_for_plugins(folder, project.topology, builtin_classes(options.builtins),
                     options.limits.bundle_files, spec, faults);
  }
  const std::size_t before = faults.count();
  Gathered gathered = gather(spec, options.limits, options.for_node, faults);
  if (options.for_node) project.additions = std::move(gathered.additions);
  std::ranges::move(gathered.warnings, std::back_inserter(project.warnings));
  Contents contents = std::move(gathered.contents);
  contents.root = folder;
  // Every class of a library that could not be read would be reported missing as well.
  if (faults.count() > before) {
    contents.manifest.namespaces.clear();
    for (config::Component* component : project.topology.all_components()) {
      component->class_name.text.clear();
    }
  }
  return contents;
}

void read_definition(Project& project, const ProjectOptions& options, config::Diagnostics& faults) {
  if (!fs::is_directory(project.path) && is_archive(project.path)) {
    project.unpacked =
        std::make_shared<posix::ScratchFolder>(posix::temporary_folder() / "bulkhead-");
    Packed packed = read_archive(project.path, project.unpacked->path(), options.limits);
    project.yaml = std::move(packed.yaml);
    project.contents = std::move(packed.contents);
    project.definition =
        config::parse_yaml(project.yaml, project.path / "topology.yaml", options.limits);
    project.sources = {project.path};
    return;
  }
  config::Sources sources = config::read_sources(project.path, "topology.yaml", options.variables,
                                                 options.limits, faults);
  project.yaml = std::move(sources.text);
  project.definition = std::move(sources.root);
  project.sources = std::move(sources.files);
  project.searched = std::move(sources.folders);
}

/// What is of the wrong type stays as it is, for the reader to report.
void add_masks(config::Node& definition, const config::Masks& masks) {
  using config::Node;
  const auto is_open = [](const Node& node) {
    return node.kind == Node::Kind::map || node.kind == Node::Kind::null;
  };
  if (masks.empty() || !is_open(definition)) return;
  Node settings = definition.take("config");
  if (is_open(settings)) {
    Node concealed = settings.take(config::conceal_key);
    for (const auto& [label, text] : masks) {
      if (is_open(concealed) && !text.empty()) concealed.set(label, Node::scalar(text));
    }
    settings.set(config::conceal_key, std::move(concealed));
  }
  definition.set("config", std::move(settings));
}

}  // namespace

Project load_project(const fs::path& path, const ProjectOptions& options) {
  Project project{.path = path};
  config::Diagnostics faults;
  read_definition(project, options, faults);

  config::Node& definition = project.definition;
  config::Node bundle = definition.take("bundle");
  if (!options.name.empty() && definition.kind == config::Node::Kind::map) {
    definition.set("name",
                   config::Node::scalar(options.name, {std::make_shared<std::string>("--name")}));
  }
  if (options.keep_placeholders) {
    config::excuse_placeholders(definition, faults);
  } else {
    add_masks(definition, config::substitute(definition, options.variables, faults));
  }
  project.topology = config::read_topology(definition, options.limits, faults);
  project.warnings = faults.warnings();

  if (!project.unpacked) project.contents = gather_for(project, std::move(bundle), options, faults);
  project.graph = project.contents.reconcile(project.topology, options.builtins, faults);
  std::ranges::move(project.contents.warnings(), std::back_inserter(project.warnings));
  for (std::string& warning : project.warnings) warning = config::conceal(warning, faults.masks());
  return project;
}

}  // namespace bulkhead::bundle

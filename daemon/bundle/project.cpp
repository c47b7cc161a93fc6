#include "daemon/bundle/project.hpp"

#include "config/yaml.hpp"
#include "daemon/bundle/archive.hpp"
#include "daemon/bundle/gather.hpp"
#include "daemon/bundle/scan.hpp"

namespace bulkhead::bundle {
namespace {

namespace fs = std::filesystem;

Contents gather_for(const Project& project, config::Node document, const ProjectOptions& options,
                    config::Diagnostics& faults) {
  config::substitute(document, options.variables, faults);
  const fs::path folder = fs::canonical(fs::absolute(project.file).parent_path());
  config::BundleSpec spec = config::read_bundle_spec(document, folder, faults);
  if (spec.namespaces.front().libraries.empty() && spec.namespaces.front().packages.empty()) {
    scan_for_plugins(folder, project.topology,
                     classes_of(options.builtins, config::builtin_namespace),
                     options.limits.bundle_files, spec, faults);
  }
  const std::size_t before = faults.count();
  Contents contents = gather(spec, options.limits, faults);
  // Every class of a library that could not be read would be reported missing as well.
  if (faults.count() > before) faults.raise();
  return contents;
}

}  // namespace

Project load_project(const fs::path& path, const ProjectOptions& options) {
  Project project{.file = fs::is_directory(path) ? path / "topology.yaml" : path};
  if (is_archive(project.file)) {
    project.unpacked =
        std::make_shared<posix::ScratchFolder>(fs::temp_directory_path() / "bulkhead-");
    Packed packed = read_archive(project.file, project.unpacked->path(), options.limits);
    project.yaml = std::move(packed.yaml);
    project.contents = std::move(packed.contents);
  } else {
    project.yaml = config::read_text(project.file, options.limits.yaml_bytes);
  }

  config::Node& definition = project.definition;
  const fs::path shown = project.unpacked ? project.file / "topology.yaml" : project.file;
  definition = config::parse_yaml(project.yaml, shown, options.limits);
  config::Node bundle = definition.take("bundle");
  if (!options.name.empty() && definition.kind == config::Node::Kind::map) {
    definition.set("name",
                   config::Node::scalar(options.name, {std::make_shared<std::string>("--name")}));
  }
  config::Diagnostics faults;
  if (options.keep_placeholders) {
    config::excuse_placeholders(definition, faults);
  } else {
    config::substitute(definition, options.variables, faults);
  }
  project.topology = config::read_topology(definition, options.limits, faults);

  if (!project.unpacked) project.contents = gather_for(project, std::move(bundle), options, faults);
  project.contents.reconcile(project.topology, options.builtins, faults);
  return project;
}

}  // namespace bulkhead::bundle

#include "daemon/bundle/scan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "daemon/bundle/contents.hpp"

namespace bulkhead::bundle {
namespace {

namespace fs = std::filesystem;

struct Findings {
  std::vector<config::ClassInfo> classes;
  std::string obstacle;  ///< why something was not searched

  [[nodiscard]] std::string advice_for(const config::Component& component) const {
    std::vector<const config::ClassInfo*> candidates;
    for (const config::ClassInfo& type : classes) {
      if (type.role == component.role) candidates.push_back(&type);
    }
    std::string nearest = config::suggest_class(component.class_name.text, candidates);
    if (obstacle.empty()) return nearest;
    return nearest + (nearest.empty() ? "" : "\n  ") + "not searched: " + obstacle;
  }
};

Findings search(const fs::path& folder, const std::vector<fs::path>& claimed,
                const config::Limit& limit) {
  const std::set<fs::path> skipped(claimed.begin(), claimed.end());
  Findings findings;
  std::set<fs::path> candidates;
  std::uint64_t seen = 0;
  for (fs::recursive_directory_iterator at(fs::canonical(folder),
                                           fs::directory_options::skip_permission_denied);
       at != fs::end(at); ++at) {
    if (++seen > limit.value) {
      findings.obstacle = limit.refusal("the number of files in the topology's folder");
      break;
    }
    std::error_code broken_link;
    if (at->path().filename().string().starts_with('.') || skipped.contains(at->path())) {
      at.disable_recursion_pending();
    } else if (is_library_name(at->path()) && at->is_regular_file(broken_link)) {
      candidates.insert(fs::canonical(at->path()));
    }
  }
  for (const fs::path& library : candidates) {
    if (skipped.contains(library)) continue;
    try {
      std::ranges::move(classes_of(library, config::default_namespace),
                        std::back_inserter(findings.classes));
    } catch (const std::runtime_error& error) {
      findings.obstacle = error.what();
    }
  }
  return findings;
}

}  // namespace

bool is_library_name(const fs::path& file) {
  const std::string name = file.filename();
  const std::size_t at = (name + '.').rfind(".so.");
  return at != std::string::npos &&
         name.find_first_not_of(".0123456789", at + 3) == std::string::npos;
}

void scan_for_plugins(const fs::path& folder, config::Topology& topology,
                      const std::vector<config::ClassInfo>& builtins, const config::Limit& files,
                      config::BundleSpec& spec, config::Diagnostics& faults) {
  Findings findings = search(folder, spec.claimed_by_other_namespaces(), files);
  std::ranges::copy(builtins, std::back_inserter(findings.classes));

  for (config::Component* component : topology.all_components()) {
    config::Word& name = component->class_name;
    if (component->linker_namespace.text != config::default_namespace || name.text.empty())
      continue;
    const auto& classes = findings.classes;
    const auto first = std::ranges::find(classes, name.text, &config::ClassInfo::name);
    const auto rival = std::find_if(first, classes.end(), [&](const config::ClassInfo& other) {
      return other.name == name.text && other.linker_namespace == first->linker_namespace &&
             other.library != first->library &&
             digest_of(other.library) != digest_of(first->library);
    });
    if (rival != classes.end()) {
      faults.error(name.where,
                   fmt::format("{}: class \"{}\" is in both {} and {}", component->label(),
                               name.text, first->library.string(), rival->library.string()),
                   "list the one to use under bundle.libraries");
      name.text.clear();
    } else if (first == classes.end() && !component->class_is_optional) {
      faults.error(name.where,
                   fmt::format("{}: no library below {} has a class \"{}\"", component->label(),
                               folder.string(), name.text),
                   findings.advice_for(*component));
      name.text.clear();
    } else if (first != classes.end() && first->linker_namespace == config::default_namespace) {
      spec.namespaces.front().libraries.push_back({first->library, name});
    }
  }
}

}  // namespace bulkhead::bundle

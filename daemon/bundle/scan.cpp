#include "daemon/bundle/scan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "daemon/bundle/contents.hpp"

namespace bulkhead::bundle {
namespace {

namespace fs = std::filesystem;

struct Findings {
  std::multimap<std::string, fs::path> libraries;  ///< by class name
  std::vector<std::string> names;
  std::string obstacle;  ///< why something was not searched

  [[nodiscard]] std::string advice_for(const std::string& name) const {
    const std::string nearest = config::suggest(name, names);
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
      for (const config::ClassInfo& type : classes_of(library, config::default_namespace)) {
        findings.libraries.emplace(type.name, library);
        findings.names.push_back(type.name);
      }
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

void scan_for_plugins(const fs::path& folder, const config::Topology& topology,
                      const std::vector<config::ClassInfo>& builtins, const config::Limit& files,
                      config::BundleSpec& spec, config::Diagnostics& faults) {
  Findings findings = search(folder, spec.claimed_by_other_namespaces(), files);
  for (const config::ClassInfo& type : builtins) findings.names.push_back(type.name);

  for (const config::Component& component : topology.components) {
    const config::Word& name = component.class_name;
    if (component.linker_namespace.text != config::default_namespace || name.text.empty()) continue;
    const auto [first, end] = findings.libraries.equal_range(name.text);
    const auto rival = std::find_if(first, end, [&, first = first](const auto& other) {
      return other.second != first->second && digest_of(other.second) != digest_of(first->second);
    });
    if (rival != end) {
      faults.error(name.where,
                   fmt::format("class \"{}\" is in both {} and {}", name.text,
                               first->second.string(), rival->second.string()),
                   "list the one to use under bundle.libraries");
    } else if (first != end) {
      spec.namespaces.front().libraries.push_back({first->second, name});
      continue;
    } else if (std::ranges::count(findings.names, name.text) > 0) {
      continue;
    } else {
      faults.error(
          name.where,
          fmt::format("no library below {} has a class \"{}\"", folder.string(), name.text),
          findings.advice_for(name.text));
    }
    faults.excuse(name.where);
  }
}

}  // namespace bulkhead::bundle

#include "config/bundle_spec.hpp"

#include <algorithm>

#include "config/component.hpp"

namespace bulkhead::config {
namespace {

namespace fs = std::filesystem;

PathEntry entry_for(const Word& word) { return {folder_of(word.where) / word.text, word}; }

std::vector<PathEntry> read_paths(Mapping& keys, std::string_view key) {
  std::vector<PathEntry> entries;
  for (const Word& word : keys.words(key)) entries.push_back(entry_for(word));
  return entries;
}

NamespaceSpec read_namespace(Mapping& keys, std::string name) {
  NamespaceSpec spec{.name = std::move(name)};
  spec.libraries = read_paths(keys, "libraries");
  spec.packages = read_paths(keys, "packages");
  spec.search_paths = read_paths(keys, "searchPaths");
  for (const Word& pattern : keys.words("exclude")) spec.exclude.push_back(pattern.text);
  return spec;
}

}  // namespace

std::vector<fs::path> BundleSpec::claimed_by_other_namespaces() const {
  std::vector<fs::path> paths;
  for (const NamespaceSpec& space : std::span(namespaces).subspan(1)) {
    for (const auto* entries : {&space.libraries, &space.packages, &space.search_paths}) {
      for (const PathEntry& entry : *entries) paths.push_back(fs::weakly_canonical(entry.path));
    }
  }
  return paths;
}

std::vector<fs::path> BundleSpec::trees() const {
  std::vector<fs::path> paths;
  paths.reserve(files.size());
  for (const auto& [id, entry] : files) paths.push_back(fs::weakly_canonical(entry.path));
  for (const NamespaceSpec& space : namespaces) {
    for (const PathEntry& entry : space.packages) paths.push_back(fs::weakly_canonical(entry.path));
  }
  return paths;
}

bool is_below(const fs::path& path, const fs::path& root) {
  const auto unmatched = std::ranges::mismatch(root, path).in1;
  return unmatched == root.end() || unmatched->empty();
}

BundleSpec read_bundle_spec(const Node& node, Diagnostics& faults) {
  Mapping keys(&node, "bundle", faults);
  BundleSpec spec;
  spec.namespaces.push_back(read_namespace(keys, std::string(default_namespace)));

  Mapping namespaces = keys.mapping("namespaces");
  for (const Node& name : namespaces.node().keys) {
    check_name({name.text, name.where}, namespaces);
    if (name.text == default_namespace) {
      namespaces.error(name.where, "\"default\" is the name of the bundle's own namespace");
    }
    Mapping inner = namespaces.mapping(name.text);
    NamespaceSpec added = read_namespace(inner, name.text);
    inner.refuse_unknown();
    const auto& inherited = spec.namespaces.front().exclude;
    added.exclude.insert(added.exclude.end(), inherited.begin(), inherited.end());
    spec.namespaces.push_back(std::move(added));
  }

  Mapping files = keys.mapping("files");
  for (const Node& id : files.node().keys) {
    check_name({id.text, id.where}, files);
    const Word path = files.required_word(id.text);
    if (!path.text.empty()) spec.files.emplace_back(id.text, entry_for(path));
  }
  keys.refuse_unknown();
  return spec;
}

}  // namespace bulkhead::config

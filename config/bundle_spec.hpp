// The `bundle` key: what travels with a topology.
#pragma once

#include <filesystem>

#include "config/mapping.hpp"

namespace bulkhead::config {

struct PathEntry {
  std::filesystem::path path;  ///< absolute
  Word written;
};

struct NamespaceSpec {
  std::string name;
  std::vector<PathEntry> libraries;
  std::vector<PathEntry> packages;
  std::vector<PathEntry> search_paths;
  std::vector<std::string> exclude;
};

struct BundleSpec {
  std::vector<NamespaceSpec> namespaces;  ///< the default one first
  std::vector<std::pair<std::string, PathEntry>> files;

  /// The files and folders that `namespaces` names, which the default namespace leaves alone.
  [[nodiscard]] std::vector<std::filesystem::path> claimed_by_other_namespaces() const;
};

/// Relative paths start from `folder`.
BundleSpec read_bundle_spec(const Node& node, const std::filesystem::path& folder,
                            Diagnostics& faults);

}  // namespace bulkhead::config

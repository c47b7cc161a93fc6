#pragma once

#include "config/graph.hpp"
#include "daemon/bundle/manifest.hpp"

namespace bulkhead::bundle {

/// A bundle, and where its parts lie on this machine.
struct Contents {
  Manifest manifest;
  /// By path in the bundle, for each file and attached folder.
  std::map<std::string, std::filesystem::path> places;

  /// For a bundle whose files are laid out below `root`.
  static Contents below(Manifest manifest, const std::filesystem::path& root);

  /// An attached folder with no file in it has nothing else to create it.
  void make_empty_folders() const;
  /// Passes a file on piece by piece. Throws if it is no longer what the manifest says.
  void read(const File& file, const std::function<void(std::string_view)>& take) const;
  /// Reads every file. Running a bundle in place does without.
  void compute_digests();
  [[nodiscard]] std::vector<config::ClassInfo> classes() const;
  [[nodiscard]] std::vector<std::string> namespace_names() const;
  /// What may go wrong at run time, and is no reason to refuse.
  [[nodiscard]] std::vector<std::string> warnings() const;
};

/// The classes of one library, as reconciliation takes them.
std::vector<config::ClassInfo> classes_of(const std::filesystem::path& library,
                                          std::string_view linker_namespace);

}  // namespace bulkhead::bundle

// Decides which files one library may open, and which of them a bundle can give it.
//
// A library finds a file in the bundle only if it looks relative to itself: by a path that it makes
// from its own, or through $ORIGIN in its run path. For such a library, the file list of its
// package says what there is to find. What it opens by an absolute path has to be redirected.
#pragma once

#include "daemon/bundle/owners.hpp"
#include "daemon/bundle/references.hpp"

namespace bulkhead::bundle {

class OpenedFiles {
 public:
  using Paths = std::set<std::filesystem::path>;

  /// `library` is canonical. `package` is its owner, if it has one.
  OpenedFiles(std::filesystem::path library, References references, const InstalledPackage* package,
              std::vector<std::string> exclude);

  /// The folder whose layout has to be kept. Every file of `relative` is below it.
  [[nodiscard]] const std::filesystem::path& root() const { return root_; }
  [[nodiscard]] bool locates_itself() const { return references_.locates_itself; }
  /// The libraries and data that it can find from its own location.
  [[nodiscard]] Paths relative() const;
  /// The libraries of its package that it can open only by name, which works once they are loaded.
  [[nodiscard]] Paths by_name() const;
  /// The installed files and folders that it refers to by their absolute paths.
  [[nodiscard]] Paths named_absolute_paths() const;
  /// The files and folders in its own folder that it names, and that its package does not list.
  [[nodiscard]] Paths named_beside() const;
  /// Those that it refers to from its own location, or outside the places of installed software,
  /// and that no package accounts for.
  [[nodiscard]] Paths unreachable_paths() const;
  /// The names of this machine's libraries that it refers to, and finds in a bundle only if loaded.
  [[nodiscard]] std::set<std::string> unreachable_libraries() const;

 private:
  [[nodiscard]] Paths library_folders() const;
  [[nodiscard]] Paths named_relative_paths() const;
  [[nodiscard]] Paths named_stray_paths() const;
  [[nodiscard]] Paths paths_built_on(const std::filesystem::path& prefix) const;
  [[nodiscard]] Paths package_files() const;
  [[nodiscard]] Paths named_libraries(const Paths& searched) const;
  [[nodiscard]] bool may_open(const std::filesystem::path& file, const Paths& searched) const;

  std::filesystem::path library_;
  std::filesystem::path folder_;
  References references_;
  RunPath run_path_;
  const InstalledPackage* package_;
  std::filesystem::path root_;
  std::vector<std::string> exclude_;
};

/// Whether the file list of its package could add to what is known of a library.
bool needs_owner(const std::filesystem::path& library, const References& references, bool for_node);

/// The soname, which may be empty, if the file is a shared object that this machine can load.
std::optional<std::string> soname_if_library(const std::filesystem::path& file);

}  // namespace bulkhead::bundle

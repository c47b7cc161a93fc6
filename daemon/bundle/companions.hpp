// Adds to a namespace the files that its libraries open at run time: their companions.
//
// A library and its companions go to _prefix/N/, laid out as in the prefix that they are installed
// in. The namespaces of a bundle share these folders. What a library refers to by an absolute
// path goes there too, and the namespace redirects that path.
#pragma once

#include <deque>

#include "daemon/bundle/addition.hpp"
#include "daemon/bundle/manifest.hpp"
#include "daemon/bundle/opened_files.hpp"
#include "isolation/closure/closure.hpp"

namespace bulkhead::bundle {

inline constexpr std::string_view prefixes_folder = "_prefix/";

/// A library of a namespace, and where it is on this machine.
struct LocatedLibrary {
  Library library;              ///< its path stays empty unless it has to lie in a certain folder
  std::filesystem::path place;  ///< empty if the node supplies it
};

/// What the searches of a bundle's namespaces share.
struct CompanionLedger {
  bool for_node = false;  ///< whether to look for what a node would lack
  Owners owners;
  std::vector<std::filesystem::path> prefixes;
  std::set<std::filesystem::path> counted;  ///< the canonical files that `additions` has counted
  std::vector<Addition> additions;
  std::vector<std::string> warnings;
};

class Companions {
 public:
  /// `libraries` is a namespace's closure. Those that have a path are in the user's own packages.
  Companions(std::vector<LocatedLibrary> libraries, closure::Search search,
             CompanionLedger& ledger);

  /// The closure, and then the companions that are libraries.
  [[nodiscard]] const std::deque<LocatedLibrary>& libraries() const { return libraries_; }
  /// The place of each file below _prefix/, by its path in the bundle.
  [[nodiscard]] const std::map<std::string, std::filesystem::path>& files() const { return files_; }
  /// As Namespace::redirects.
  [[nodiscard]] const std::map<std::string, std::string>& redirects() const { return redirects_; }

 private:
  using Path = std::filesystem::path;

  void examine(LocatedLibrary& opener);
  void add_companions(LocatedLibrary& opener, const OpenedFiles& opened, Addition& addition);
  void add_redirected(LocatedLibrary& opener, const OpenedFiles& opened,
                      const InstalledPackage* package, Addition& addition);
  void add_companion(const Path& file, const Path& root, const LocatedLibrary& opener,
                     bool is_redirected, Addition& addition);
  /// Those of `files` that may travel. It warns of the others.
  OpenedFiles::Paths permitted(OpenedFiles::Paths files, const Path& root,
                               const LocatedLibrary& opener);
  void add_needs(const LocatedLibrary& user, const Path& root, Addition& addition);
  LocatedLibrary& add_library(const Path& file, const std::string& user, bool is_redirected,
                              Addition& addition);
  void count(const Path& file, Addition& addition);
  std::string path_in_bundle(const Path& file, const Path& root);
  std::string add_file(const Path& file, const Path& place, const Path& root);
  void keep_in_prefix(LocatedLibrary& entry, const Path& root);
  void report_unreachable(const LocatedLibrary& opener, const OpenedFiles& opened);
  void warn_of_path(const LocatedLibrary& opener, const Path& path, const std::string& reason);
  void warn(std::string warning);
  [[nodiscard]] bool is_loaded(const std::string& name) const;

  closure::Search search_;
  CompanionLedger& ledger_;
  std::deque<LocatedLibrary> libraries_;
  std::map<Path, LocatedLibrary*> by_file_;  ///< by canonical path
  std::set<const LocatedLibrary*> packaged_;
  /// Those that are only reached by a redirect. The namespace finds what they need and open by
  /// name.
  std::set<const LocatedLibrary*> redirected_;
  std::map<std::string, std::string> redirects_;
  std::set<Path> considered_;  ///< the keys of `redirects_`
  std::set<Path> warned_of_;
  std::vector<std::pair<LocatedLibrary*, OpenedFiles>> examined_;
  std::map<std::string, Path> files_;
  std::map<Path, Path> kept_folders_;  ///< from a folder with a library in a prefix to that prefix
};

}  // namespace bulkhead::bundle

#include "daemon/bundle/opened_files.hpp"

#include <algorithm>
#include <fstream>

#include "config/bundle_spec.hpp"
#include "daemon/bundle/runtime_files.hpp"
#include "daemon/bundle/scan.hpp"
#include "isolation/closure/system_libraries.hpp"
#include "isolation/elf/shared_object.hpp"

namespace bulkhead::bundle {
namespace {

namespace fs = std::filesystem;

/// A shorter start of a library's name says nothing about a folder.
constexpr std::size_t shortest_name = 4;

bool is_file(const fs::path& path) {
  std::error_code unreadable;
  return fs::is_regular_file(path, unreadable);
}

/// A program, or a linker script that stands in for a library.
bool is_tool(const fs::path& file) {
  if (elf::is_native(file) || is_library_name(file)) return true;
  std::string start(2, '\0');
  std::ifstream(file).read(start.data(), 2);
  return start == "#!" && (fs::status(file).permissions() & fs::perms::owner_exec) != fs::perms{};
}

/// A library that has a link libNAME.so beside it is there for programs to link against.
bool is_for_linking(const fs::path& library) {
  const std::string name = library.filename();
  const fs::path link = library.parent_path() / (name.substr(0, name.find(".so")) + ".so");
  return fs::is_symlink(link) || (link != library && is_file(link) && !elf::is_native(link));
}

/// Of a library's file and the links to it, the one that the loader would ask for.
bool is_main_name(const fs::path& library, const std::string& soname) {
  if (!soname.empty() && is_file(library.parent_path() / soname)) {
    return library.filename() == soname;
  }
  return !fs::is_symlink(library);
}

/// False for another name of a folder that `own` is in.
bool is_link_to_other_folder(const fs::path& path, const fs::path& own) {
  std::error_code gone;
  if (!fs::is_symlink(path, gone)) return false;
  const fs::path target = fs::canonical(path, gone);
  return !gone && !config::is_below(own, target);
}

/// The folder that holds the lib folder which a library is in; else the library's own folder.
fs::path prefix_of(const fs::path& library) {
  for (fs::path at = library.parent_path(); at.has_relative_path(); at = at.parent_path()) {
    if (at.filename() == "lib" || at.filename() == "lib64") return at.parent_path();
  }
  return library.parent_path();
}

/// The files that are called as `path` is, and have an ending that a library may append.
OpenedFiles::Paths with_endings(const fs::path& path) {
  OpenedFiles::Paths files;
  if (is_common_folder(path.parent_path()) || is_common_folder(path)) return files;
  std::error_code unreadable;
  for (const fs::path& file : fs::directory_iterator(path.parent_path(), unreadable)) {
    if (file.stem() == path.filename() && is_file(file)) files.insert(file);
  }
  return files;
}

/// What describes or runs the machine itself.
bool is_of_operating_system(const fs::path& path) {
  static const OpenedFiles::Paths parts = [] {
    OpenedFiles::Paths all{"/usr/lib/os-release", "/usr/share/zoneinfo", "/usr/tmp"};
    for (const fs::path prefix : {"/", "/usr", "/usr/local"}) {
      for (const char* part :
           {"lib/binfmt.d", "lib/modules-load.d", "lib/sysctl.d", "lib/systemd", "lib/sysusers.d",
            "lib/tmpfiles.d", "lib/udev", "share/factory", "share/systemd"}) {
        all.insert(prefix / part);
      }
    }
    return all;
  }();
  return is_below_any(path, parts);
}

/// A file, or a folder with something in it.
bool has_content(const fs::path& path) {
  std::error_code gone;
  return is_file(path) || (fs::is_directory(path, gone) && !fs::is_empty(path, gone) && !gone);
}

}  // namespace

std::optional<std::string> soname_if_library(const fs::path& file) {
  if (!is_file(file) || !elf::is_native(file)) return std::nullopt;
  try {
    return elf::read_shared_object(file).soname;
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

bool needs_owner(const fs::path& library, const References& references, bool for_node) {
  if (references.locates_itself) return true;
  if (for_node && !OpenedFiles(library, references, nullptr, {}).named_absolute_paths().empty())
    return true;
  if (!references.loads_libraries) return false;
  const auto may_be_beside = [&](const std::string& name) {
    if (name.find('*') != std::string::npos) return true;
    return !closure::is_glibc(name) && is_file(library.parent_path() / name);
  };
  return std::ranges::any_of(references.libraries, may_be_beside) ||
         !read_run_path(library).relative.empty();
}

OpenedFiles::OpenedFiles(fs::path library, References references, const InstalledPackage* package,
                         std::vector<std::string> exclude)
    : library_(std::move(library)),
      folder_(library_.parent_path()),
      references_(std::move(references)),
      run_path_(read_run_path(library_)),
      package_(package),
      root_(package != nullptr ? package->root : folder_),
      exclude_(std::move(exclude)) {}

/// Where it can find a library that it opens, wherever the two are moved together.
OpenedFiles::Paths OpenedFiles::library_folders() const {
  if (!references_.loads_libraries) return {};
  Paths folders = run_path_.relative;
  if (references_.locates_itself) folders.insert(folder_);
  std::erase_if(folders, [&](const fs::path& folder) { return !config::is_below(folder, root_); });
  return folders;
}

OpenedFiles::Paths OpenedFiles::named_relative_paths() const {
  Paths paths;
  if (!references_.locates_itself) return paths;
  for (const fs::path& written : references_.relative_paths) {
    if (!is_runtime_path(written)) continue;
    const fs::path path = (folder_ / written).lexically_normal();
    std::error_code unreadable;
    if (is_common_folder(path) || config::is_below(folder_, path)) continue;
    if (fs::exists(path, unreadable)) paths.insert(path);
  }
  return paths;
}

/// Some libraries have only their prefix compiled in. They append a relative path to it, or, as an
/// interpreter does, a folder that is named after them.
OpenedFiles::Paths OpenedFiles::paths_built_on(const fs::path& prefix) const {
  const Paths& absolute = references_.absolute_paths;
  if (!absolute.contains(prefix) && !absolute.contains(prefix / "lib")) return {};
  const std::string name = library_.filename();
  const std::string stem = name.substr(0, name.find(".so")).substr(name.starts_with("lib") ? 3 : 0);
  Paths paths{prefix / "lib" / stem, prefix / "share" / stem};
  for (const std::string& part : references_.path_parts) {
    if (part.size() >= shortest_name && stem.starts_with(part))
      paths.insert({prefix / "lib" / part, prefix / "share" / part});
  }
  if (stem.starts_with("python3")) {
    paths.insert(
        {prefix / "lib/python3/dist-packages", prefix / "local/lib" / stem / "dist-packages"});
  }
  for (const fs::path& rest : references_.prefix_paths) {
    if (config::is_below(library_, prefix)) paths.insert(prefix / rest);
  }
  return paths;
}

/// Only those among installed software. What is in /etc or /var is meant to be the node's own.
OpenedFiles::Paths OpenedFiles::named_absolute_paths() const {
  Paths prefixes{"/lib", "/opt", "/usr", prefix_of(library_)};
  if (package_ != nullptr && !package_->is_system) prefixes.insert(root_);
  prefixes.erase("/");
  Paths named = references_.absolute_paths;
  for (const fs::path& prefix : prefixes) named.merge(paths_built_on(prefix));
  for (const fs::path& path : references_.absolute_paths) {
    if (is_below_any(path, prefixes)) named.merge(with_endings(path));
  }
  Paths paths;
  for (const fs::path& path : named) {
    if (is_of_operating_system(path) || path.filename() == "gconv" || closure::is_glibc(path))
      continue;
    const auto is_common_in = [&](const fs::path& prefix) {
      const fs::path rest = path.lexically_relative(prefix);
      return config::is_below(path, prefix) &&
             (rest == "." || std::all_of(rest.begin(), rest.end(), is_common_folder));
    };
    if (std::ranges::any_of(prefixes, is_common_in) || config::is_below(library_, path)) continue;
    const auto is_installed_in = [&](const fs::path& prefix) {
      return config::is_below(path, prefix) && is_runtime_path(path.lexically_relative(prefix));
    };
    std::error_code gone;
    if (std::ranges::any_of(prefixes, is_installed_in) && !fs::is_empty(path, gone) && !gone) {
      paths.insert(path);
    }
  }
  return paths;
}

/// With what other packages have put into the folders that it names, such as plugins and grids.
OpenedFiles::Paths OpenedFiles::package_files() const {
  Paths paths = named_relative_paths();
  Paths absolute = named_absolute_paths();
  std::erase_if(absolute, [&](const fs::path& path) { return is_below_any(path, paths); });
  for (const fs::path& file : package_->files) {
    if (!is_runtime_path(file.lexically_relative(root_))) continue;
    const fs::path folder = file.parent_path();
    const bool is_named = references_.path_parts.contains(folder.filename()) &&
                          !is_common_folder(folder) && !config::is_below(folder_, folder);
    // Beside a package's settings, users keep their own, and their keys.
    const bool has_settings =
        is_below_any(folder, absolute) || config::is_below(folder, root_ / "etc");
    if (is_named && !has_settings) paths.insert(folder);
    if (is_file(file) || is_link_to_other_folder(file, folder_)) paths.insert(file);
  }
  Paths files;
  for (const fs::path& path : paths) {
    if (!config::is_below(path, root_)) continue;
    for (fs::path& file : runtime_files_at(path, root_)) files.insert(std::move(file));
  }
  if (package_->is_system) {
    // A system's library that has a folder's path compiled in looks there, and nowhere else.
    std::erase_if(files, [&](const fs::path& file) { return is_below_any(file, absolute); });
  }
  return files;
}

bool OpenedFiles::may_open(const fs::path& file, const Paths& searched) const {
  const auto soname = soname_if_library(file);
  if (!soname) return references_.locates_itself && !is_tool(file);
  const fs::path folder = file.parent_path();
  const bool is_searched = searched.contains(folder);
  if (folder != folder_ && !is_common_folder(folder)) {
    return references_.locates_itself || is_searched;
  }
  const bool reaches = is_searched || (references_.loads_libraries && references_.locates_itself);
  if (!reaches) return false;
  return references_.names_library(file) || (is_main_name(file, *soname) && !is_for_linking(file));
}

/// Whichever package they are in.
OpenedFiles::Paths OpenedFiles::named_libraries(const Paths& searched) const {
  Paths files;
  for (const fs::path& folder : searched) {
    for (const std::string& name : references_.libraries) {
      if (name.find('*') == std::string::npos) {
        files.insert(folder / name);
        continue;
      }
      std::error_code unreadable;
      for (const fs::path& file : fs::directory_iterator(folder, unreadable)) {
        if (closure::matches_any(file, {name})) files.insert(file);
      }
    }
  }
  // A system's folder has every library in it, so there only those of its family count: libmkl*.
  constexpr std::size_t family_letters = 6;
  const std::string family = library_.filename().string().substr(0, family_letters);
  const bool is_system = package_ != nullptr && package_->is_system;
  std::erase_if(files, [&](const fs::path& file) {
    const bool is_stranger = is_system && is_common_folder(file.parent_path()) &&
                             !file.filename().string().starts_with(family);
    return is_stranger || !soname_if_library(file);
  });
  return files;
}

OpenedFiles::Paths OpenedFiles::relative() const {
  const Paths searched = library_folders();
  Paths files;
  if (package_ != nullptr && (references_.locates_itself || !searched.empty())) {
    files = package_files();
    std::erase_if(files, [&](const fs::path& file) { return !may_open(file, searched); });
  }
  files.merge(named_libraries(searched));
  std::erase_if(files, [&](const fs::path& file) {
    return fs::equivalent(file, library_) || closure::is_glibc(file) ||
           is_excluded(file, root_, exclude_);
  });
  return files;
}

OpenedFiles::Paths OpenedFiles::by_name() const {
  Paths files;
  if (package_ == nullptr || !references_.loads_libraries || !library_folders().empty()) return {};
  for (const fs::path& file : package_->files) {
    if (file.parent_path() != folder_ || !references_.names_library(file)) continue;
    if (is_excluded(file, root_, exclude_) || closure::is_glibc(file)) continue;
    if (soname_if_library(file) == file.filename().string()) files.insert(file);
  }
  return files;
}

OpenedFiles::Paths OpenedFiles::unreachable_paths() const {
  Paths paths = named_relative_paths();
  std::erase_if(paths, [&](const fs::path& path) {
    return package_ != nullptr && config::is_below(path, root_);
  });
  paths.merge(named_stray_paths());
  return paths;
}

OpenedFiles::Paths OpenedFiles::named_beside() const {
  Paths paths;
  if (references_.names_beside.empty()) return paths;
  std::error_code unreadable;
  std::set<std::string> entries;
  for (const fs::path& entry : fs::directory_iterator(folder_, unreadable))
    entries.insert(entry.filename());
  for (const std::string& name : references_.names_beside) {
    if (!entries.contains(name.substr(0, name.find('/')))) continue;
    const fs::path path = (folder_ / name).lexically_normal();
    if (!has_content(path) || config::is_below(folder_, path) || closure::is_glibc(path)) continue;
    if (!is_file(path) && (is_common_folder(path) || !is_runtime_path(name))) continue;
    // In a package's folder, other packages have their libraries and folders.
    const bool is_accounted_for =
        package_ != nullptr &&
        (!is_file(path) || is_tool(path) || std::ranges::binary_search(package_->files, path));
    if (!is_accounted_for) paths.insert(path);
  }
  return paths;
}

/// The absolute paths that are neither among installed software nor the node's own, as in /srv.
OpenedFiles::Paths OpenedFiles::named_stray_paths() const {
  Paths known{"/bin", "/boot", "/dev", "/etc",  "/lib", "/lib32", "/lib64",
              "/opt", "/proc", "/run", "/sbin", "/sys", "/usr",   "/var"};
  if (package_ != nullptr && root_ != "/") known.insert(root_);
  Paths paths;
  for (const fs::path& path : references_.absolute_paths) {
    if (is_below_any(path, known) || config::is_below(library_, path)) continue;
    if (!is_runtime_path(path.filename()) || !has_content(path)) continue;
    // Every machine has /tmp and /home.
    if (is_file(path) || path.parent_path().has_relative_path()) paths.insert(path);
  }
  if (paths.empty()) return paths;
  const Paths installed = named_absolute_paths();
  std::erase_if(paths, [&](const fs::path& path) { return is_below_any(path, installed); });
  return paths;
}

std::set<std::string> OpenedFiles::unreachable_libraries() const {
  std::set<std::string> names;
  if (!references_.loads_libraries) return names;
  const closure::SystemLibraries system;
  const Paths searched = library_folders();
  for (const std::string& name : references_.libraries) {
    if (closure::is_glibc(name) || closure::matches_any(name, exclude_)) continue;
    if (name == library_.filename()) continue;
    const auto has_it = [&](const fs::path& folder) { return is_file(folder / name); };
    const auto bundles_it = [&](const fs::path& folder) {
      return searched.contains(folder) && has_it(folder);
    };
    if (std::ranges::any_of(run_path_.relative, bundles_it)) continue;
    if (std::ranges::any_of(run_path_.relative, has_it) ||
        std::ranges::any_of(run_path_.absolute, has_it) ||
        std::ranges::any_of(system.candidates(name), is_file)) {
      names.insert(name);
    }
  }
  return names;
}

}  // namespace bulkhead::bundle

#include "daemon/bundle/runtime_files.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "config/bundle_spec.hpp"
#include "isolation/closure/system_libraries.hpp"

namespace bulkhead::bundle {
namespace {

namespace fs = std::filesystem;

void collect_runtime_files(const fs::path& path, const fs::path& root, std::set<fs::path> ancestors,
                           std::vector<fs::path>& files) {
  if (!is_runtime_path(path.lexically_relative(root))) return;
  std::error_code unreadable;
  if (fs::is_regular_file(path, unreadable)) {
    files.push_back(path);
    return;
  }
  const fs::path real = fs::canonical(path, unreadable);
  if (unreadable || !config::is_below(real, root) || is_common_folder(real) || real == root) return;
  if (!ancestors.insert(real).second) return;
  const std::set<fs::path> entries(fs::directory_iterator(path, unreadable), {});
  for (const fs::path& entry : entries) collect_runtime_files(entry, root, ancestors, files);
}

}  // namespace

bool is_runtime_path(const fs::path& path) {
  static const std::set<fs::path> folders{"__pycache__",
                                          "aclocal",
                                          "application-registry",
                                          "applications",
                                          "bash-completion",
                                          "bin",
                                          "bug",
                                          "cmake",
                                          "conda",
                                          "conda-meta",
                                          "debug",
                                          "doc",
                                          "doc-base",
                                          "docs",
                                          "examples",
                                          "gdb",
                                          "gtk-doc",
                                          "icons",
                                          "include",
                                          "info",
                                          "legal",
                                          "licenses",
                                          "lintian",
                                          "locale",
                                          "man",
                                          "mime-info",
                                          "pixmaps",
                                          "pkgconfig",
                                          "private",
                                          "sbin",
                                          "src",
                                          "test",
                                          "tests",
                                          "zsh"};
  static const std::set<fs::path> endings{
      ".a",  ".bak", ".c",   ".cc",  ".cmake", ".cpp",  ".cuh", ".cxx", ".dist-info",
      ".h",  ".hh",  ".hpp", ".hxx", ".inc",   ".jmod", ".la",  ".md",  ".o",
      ".pc", ".pxd", ".py",  ".pyc", ".pyi",   ".pyx",  ".rst", ".tcc"};
  static const std::vector<std::string> names{"COPYING*",  "LICENSE*",       "README*",
                                              "*.abi3.so", "*.cpython-*.so", "src.zip"};
  const auto is_left_out = [](const fs::path& part) {
    return folders.contains(part) || endings.contains(part.extension());
  };
  return std::none_of(path.begin(), path.end(), is_left_out) && !closure::matches_any(path, names);
}

bool is_common_folder(const fs::path& folder) {
  static const std::vector<std::string> names{"",      "*-linux-gnu*", "*-packages", "etc",   "lib",
                                              "lib32", "lib64",        "libexec",    "local", "opt",
                                              "share", "usr",          "var"};
  return closure::matches_any(folder, names);
}

bool is_below_any(const fs::path& path, const std::set<fs::path>& folders) {
  return std::ranges::any_of(folders, [&](const auto& it) { return config::is_below(path, it); });
}

bool is_excluded(const fs::path& file, const fs::path& root,
                 const std::vector<std::string>& exclude) {
  return closure::matches_any(file, exclude) ||
         std::ranges::any_of(exclude, [&](std::string pattern) {
           if (pattern.find('/') == std::string::npos) return false;
           if (pattern.ends_with('/')) pattern.pop_back();
           const fs::path path = pattern.starts_with('/') ? file : file.lexically_relative(root);
           return fnmatch(pattern.c_str(), path.c_str(), FNM_LEADING_DIR) == 0;
         });
}

std::vector<fs::path> runtime_files_at(const fs::path& path, const fs::path& root) {
  std::vector<fs::path> files;
  collect_runtime_files(path, root, {}, files);
  return files;
}

}  // namespace bulkhead::bundle

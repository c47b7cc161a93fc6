#include "daemon/bundle/installed_tree.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "config/bundle_spec.hpp"
#include "config/node_json.hpp"
#include "daemon/bundle/opened_files.hpp"
#include "daemon/bundle/runtime_files.hpp"
#include "daemon/bundle/travel_rule.hpp"
#include "isolation/closure/system_libraries.hpp"
#include "isolation/elf/shared_object.hpp"

namespace bulkhead::bundle {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t largest_tree_mib = 256;

/// Drivers have to match the node's hardware and kernel, and whom it trusts is its own affair.
bool belongs_to_node(const fs::path& path) {
  static const std::vector<std::string> drivers{"OpenCL", "cuda*",   "dri",   "firmware", "gbm",
                                                "glvnd",  "nvidia*", "rocm*", "vdpau",    "vulkan"};
  return config::is_below(path, "/usr/lib/ssl") ||
         std::any_of(path.begin(), path.end(),
                     [](const fs::path& part) { return closure::matches_any(part, drivers); });
}

/// Names such as `test` or `debug` say nothing here: an interpreter has modules that are called so.
bool is_never_opened(const fs::path& path) {
  static const std::vector<std::string> names{"__pycache__", "*.a", "*.h", "*.hpp", "*.o", "*.pyi"};
  return closure::matches_any(path, names) || !config::is_utf8(path.filename().string());
}

class Walk {
 public:
  Walk(InstalledTree& tree, Owners& owners, const std::vector<std::string>& exclude)
      : tree_(tree), owners_(owners), exclude_(exclude) {}

  /// Adds all below `top`, or nothing if that is too much.
  void add_within_limit(const fs::path& top) {
    const std::size_t before = tree_.files.size();
    const std::uint64_t outer = std::exchange(bytes_, 0);
    add(top);
    if (is_too_large()) {
      tree_.files.resize(before);
      tree_.left_out[top] = fmt::format("it has more than {} MiB", largest_tree_mib);
    }
    bytes_ = outer;
  }

 private:
  [[nodiscard]] bool is_too_large() const { return bytes_ > largest_tree_mib << 20; }

  void add(const fs::path& path) {
    std::error_code gone;
    const fs::path real = fs::canonical(path, gone);
    if (gone || is_never_opened(path) || is_excluded(path, tree_.root, exclude_)) return;
    const fs::file_status status = fs::status(real);
    if (const auto left_out = why_left_out(path, tree_.root, owners_)) {
      tree_.left_out[left_out->path] = left_out->reason;
    } else if (fs::is_regular_file(status)) {
      add_file(path, real);
    } else if (fs::is_directory(status)) {
      add_folder(path, real);
    }
  }

  void add_file(const fs::path& path, const fs::path& real) {
    const bool is_program = elf::is_native(real) && !soname_if_library(real);
    if (is_program || closure::is_glibc(real)) return;
    tree_.files.push_back(path);
    bytes_ += fs::file_size(real);
  }

  void add_folder(const fs::path& path, const fs::path& real) {
    const auto is_inside = [&](const fs::path& ancestor) {
      return config::is_below(ancestor, real);
    };
    if (std::ranges::any_of(ancestors_, is_inside)) return;
    ancestors_.insert(real);
    std::error_code unreadable;
    for (const fs::path& entry : std::set<fs::path>(fs::directory_iterator(path, unreadable), {})) {
      if (is_too_large()) break;
      // However much has been installed for it, an interpreter gets its standard library.
      if (entry.filename() == "site-packages") {
        add_within_limit(entry);
      } else {
        add(entry);
      }
    }
    ancestors_.erase(real);
  }

  InstalledTree& tree_;
  Owners& owners_;
  const std::vector<std::string>& exclude_;
  std::set<fs::path> ancestors_;
  std::uint64_t bytes_ = 0;
};

/// That of the first file, since only dpkg lists folders.
const InstalledPackage* owner_of_tree(const fs::path& path, Owners& owners) {
  std::error_code unreadable;
  if (fs::is_regular_file(path, unreadable)) return owners.owner_of(fs::canonical(path));
  for (const fs::path& entry : std::set<fs::path>(fs::directory_iterator(path, unreadable), {})) {
    if (!fs::is_symlink(entry) && !fs::is_empty(entry, unreadable))
      return owner_of_tree(entry, owners);
  }
  return nullptr;
}

}  // namespace

InstalledTree installed_tree(const fs::path& path, const InstalledPackage* user, Owners& owners,
                             const std::vector<std::string>& exclude) {
  if (belongs_to_node(path))
    return {.left_out = {{path, "drivers and CA certificates are the node's own"}}};
  // What a user's own library refers to may well be meant to differ from node to node.
  const bool is_in_users_prefix = user != nullptr && config::is_below(path, user->root);
  const InstalledPackage* package = is_in_users_prefix ? user : owner_of_tree(path, owners);
  if (package == nullptr || !config::is_below(path, package->root))
    return {.left_out = {{path, "no package owns it"}}};
  InstalledTree tree{.root = package->root};
  Walk(tree, owners, exclude).add_within_limit(path);
  return tree;
}

}  // namespace bulkhead::bundle

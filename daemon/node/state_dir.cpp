#include "daemon/node/state_dir.hpp"

#include <fmt/core.h>
#include <sys/statvfs.h>
#include <unistd.h>

namespace bulkhead::node {

namespace fs = std::filesystem;

posix::Descriptor lock_state(const fs::path& folder) {
  // Definitions may hold passwords, so a new folder is the daemon's alone.
  const bool is_new = !fs::exists(folder);
  posix::Descriptor lock = posix::lock_folder(folder);
  if (!fs::exists(folder / "bulkhead.db")) {
    if (fs::exists(folder / "reserve") && fs::exists(folder / "bundles")) {
      throw std::runtime_error(
          fmt::format("{} is missing, although a daemon has used that folder\n  put a copy back, "
                      "or remove {} to start "
                      "without topologies; a submit then moves the state of its name to the trash",
                      (folder / "bulkhead.db").string(), (folder / "bundles").string()));
    }
    posix::require_unused(folder / "bundles");
  }
  if (is_new) fs::permissions(folder, fs::perms::owner_all);
  return lock;
}

void check_folder(const fs::path& folder, bool for_code) {
  // By its rights and not by writing, since a daemon has to start on a full disk to free it.
  if (access(folder.c_str(), W_OK | X_OK) != 0)
    posix::throw_errno("cannot write in " + folder.string());
  struct statvfs volume{};
  if (for_code && statvfs(folder.c_str(), &volume) == 0 && (volume.f_flag & ST_NOEXEC) != 0) {
    throw std::runtime_error(folder.string() +
                             " is mounted noexec, so no library can be loaded from it");
  }
}

}  // namespace bulkhead::node

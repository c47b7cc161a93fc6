#include "daemon/node/disk.hpp"

#include <sys/stat.h>

#include "daemon/node/node.hpp"

namespace bulkhead::node {
namespace {

constexpr off_t reserve_bytes = 1 << 20;

std::uint64_t bundle_bytes(Node& node, const std::string& name) {
  std::set<bundle::Digest> counted;
  std::uint64_t bytes = 0;
  for (const storage::Version& version : node.catalog().history(name)) {
    const auto manifest = nlohmann::json::parse(version.manifest);
    for (const nlohmann::json& file : manifest.at("files")) {
      if (counted.emplace(file.at("sha256")).second) bytes += file.at("size").get<std::uint64_t>();
    }
  }
  return bytes;
}

}  // namespace

std::uint64_t bytes_below(const std::filesystem::path& folder) {
  using Walk = std::filesystem::recursive_directory_iterator;
  std::uint64_t bytes = 0;
  std::error_code gone;
  for (Walk entry(folder, std::filesystem::directory_options::skip_permission_denied, gone);
       entry != Walk(); entry.increment(gone)) {
    struct stat found{};
    if (lstat(entry->path().c_str(), &found) == 0 && S_ISREG(found.st_mode)) bytes += found.st_size;
  }
  return bytes;
}

nlohmann::json measure_disk(Node& node, const std::string& name) {
  const std::uint64_t bundles = bundle_bytes(node, name);
  return {{"state", bytes_below(node.state_folder(name))},
          {"logs", bytes_below(node.log_folder(name))},
          {"data", bytes_below(node.data_folder(name))},
          {"bundles", bundles}};
}

void Reserve::refill() const {
  const posix::Descriptor file(open(file_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  if (file) posix_fallocate(file.get(), 0, reserve_bytes);
}

void Reserve::draw_on(const std::function<void()>& write) const {
  try {
    write();
  } catch (const std::runtime_error&) {
    std::error_code the_second_try_will_tell;
    std::filesystem::remove(file_, the_second_try_will_tell);
    write();
  }
}

}  // namespace bulkhead::node

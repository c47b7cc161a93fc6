#include "daemon/node/replaced_outputs.hpp"

#include "isolation/posix/descriptor.hpp"

namespace bulkhead::node {

namespace fs = std::filesystem;

void ReplacedOutputs::save(const fs::path& folder) const {
  for (const auto& [name, file] : files_) {
    if (std::error_code reported_by_the_sink; !fs::is_regular_file(file, reported_by_the_sink))
      continue;
    fs::create_directories(folder);
    fs::copy_file(file, folder / name, fs::copy_options::overwrite_existing);
    posix::sync(folder / name);
    posix::sync(folder);
  }
}

void ReplacedOutputs::restore(const fs::path& folder) const {
  for (const auto& [name, file] : files_) {
    if (!fs::exists(folder / name)) continue;
    fs::copy_file(folder / name, file, fs::copy_options::overwrite_existing);
    posix::sync(file);
  }
}

}  // namespace bulkhead::node

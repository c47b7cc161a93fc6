#include "isolation/posix/scratch_folder.hpp"

#include <cstdlib>

#include "isolation/posix/descriptor.hpp"

namespace bulkhead::posix {

ScratchFolder::ScratchFolder(const std::filesystem::path& prefix) {
  std::string name = prefix.string() + "XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw_errno("cannot make a folder in " + prefix.parent_path().string());
  }
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace bulkhead::posix

#pragma once

#include <filesystem>

namespace bulkhead::posix {

/// A new, private folder that is removed with all that it holds when this goes.
class ScratchFolder {
 public:
  /// The folder's path is `prefix` and six random characters.
  explicit ScratchFolder(const std::filesystem::path& prefix);
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace bulkhead::posix

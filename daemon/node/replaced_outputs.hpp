// The files that a version's sinks will empty, as `file-sink` does with `mode: replace`. They are
// copied with the state, so that undoing the version gives their rows back too.
#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace bulkhead::node {

class ReplacedOutputs {
 public:
  /// Each file, by the name that its copy gets.
  using Files = std::map<std::string, std::filesystem::path>;

  ReplacedOutputs() = default;
  explicit ReplacedOutputs(Files files) : files_(std::move(files)) {}

  /// Copies those that exist into a folder, which it makes if there are any.
  void save(const std::filesystem::path& folder) const;
  /// Each file that has a copy there gets its content back. It keeps its inode, by which the sink's
  /// state knows it.
  void restore(const std::filesystem::path& folder) const;

 private:
  Files files_;
};

}  // namespace bulkhead::node

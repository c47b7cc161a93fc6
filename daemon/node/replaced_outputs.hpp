// The files that a version's sinks will empty, as `file-sink` does with `mode: replace`. They are
// copied with the state, so that going back to that state gives their rows back too.
//
// A folder of copies has the file `index.json`, which gives for each copy its name, and the path,
// inode and birth time of its original. Secrets are masked in the path. This is a stored format.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "config/secrets.hpp"

namespace bulkhead::node {

class ReplacedOutputs {
 public:
  /// The originals of a folder's copies, as far as each is still the file that was copied and has
  /// the same path. The paths are revealed with whichever of the masks fit.
  static ReplacedOutputs originals_of(const std::filesystem::path& folder,
                                      const std::vector<config::Masks>& masks);

  /// Whether `originals_of` finds the original of each copy.
  static bool are_all_in_place(const std::filesystem::path& folder,
                               const std::vector<config::Masks>& masks);

  /// `name` is for its copy. What the masks hide is not stored.
  void add(const std::string& name, const std::filesystem::path& path, const config::Masks& masks);
  void add(const ReplacedOutputs& others);
  [[nodiscard]] bool is_empty() const { return files_.empty(); }
  [[nodiscard]] bool has(const std::filesystem::path& path) const;

  /// Copies those that exist into a folder, which it makes if there are any. It overwrites no copy,
  /// and makes no second one of the same content.
  void save(const std::filesystem::path& folder) const;
  /// Gives the result of `originals_of` its content back. Each file keeps its inode, by which the
  /// sink's state knows it, and one that a sink holds is left alone. It can be repeated. Returns
  /// whether the folder now has nothing that its files lack.
  [[nodiscard]] bool restore(const std::filesystem::path& folder) const;

 private:
  struct File {
    std::string name;
    std::filesystem::path path;
    std::string masked_path;
  };

  std::vector<File> files_;
};

}  // namespace bulkhead::node

// Reads all the YAML that a path stands for, into one document.
#pragma once

#include "config/limits.hpp"
#include "config/substitution.hpp"

namespace bulkhead::config {

struct Sources {
  Node root;                                   ///< without `includes`, and with placeholders open
  std::vector<std::filesystem::path> files;    ///< all that were read
  std::vector<std::filesystem::path> folders;  ///< all that were searched
  std::string text;                            ///< the same as `root`, as one file
};

/// A file means itself and its includes, and so does a folder with a file `main_name`. Any other
/// folder means all YAML below it. `variables` are for the paths that decide what is read.
Sources read_sources(const std::filesystem::path& path, std::string_view main_name,
                     const Variables& variables, const Limits& limits, Diagnostics& faults);

}  // namespace bulkhead::config

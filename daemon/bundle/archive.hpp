// A packed bundle: a zip of manifest.json, topology.yaml and the files below bundle/, in that
// order.
#pragma once

#include "daemon/bundle/contents.hpp"

namespace bulkhead::bundle {

struct Packed {
  std::string yaml;  ///< as its author wrote it, with the placeholders open
  Contents contents;
};

/// Whether the file starts as a zip does.
bool is_archive(const std::filesystem::path& file);

/// The same input gives the same bytes. `file` appears only once it is whole.
/// Returns the size of the files in it, before compression.
std::uint64_t write_archive(const std::filesystem::path& file, const Packed& packed);

/// Lays the files out below the empty folder `root`. Throws unless each matches the manifest.
Packed read_archive(const std::filesystem::path& file, const std::filesystem::path& root,
                    const config::Limits& limits);

}  // namespace bulkhead::bundle

// The topologies that a daemon has accepted, with the last versions of each. Any thread may call
// it.
#pragma once

#include <mutex>

#include "daemon/storage/database.hpp"

namespace bulkhead::storage {

/// The definition and the manifest are JSON.
struct Version {
  std::string topology;
  std::string digest;
  std::string definition;
  std::string manifest;
  std::string cause;  ///< submit, rollback or rebalance
  std::string time;
};

struct StoredTopology {
  Version current;
  std::string status;  ///< JSON
};

class Catalog {
 public:
  /// Throws for a database that is of a newer format, damaged or read-only.
  explicit Catalog(const std::filesystem::path& file);

  std::vector<StoredTopology> topologies();
  /// The current versions, and the earlier ones that are kept.
  std::vector<Version> versions();

  /// Those of one topology, the current one first.
  std::vector<Version> history(std::string_view topology);

  /// Makes `version` the current one of its topology, which may be new.
  void record(const Version& version, std::string_view status);
  void set_status(std::string_view topology, std::string_view status);
  void remove(std::string_view topology);

 private:
  std::mutex mutex_;
  Database database_;
};

}  // namespace bulkhead::storage

// The values that definitions have taken from ${ENV-NAME}, which only the file `environment.json`
// holds. A definition that has any is sealed before it is stored: every scalar and key that
// contains such a value is taken out, and the file keeps the JSON Patch that puts them back, by the
// version's digest. This is a stored format.
#pragma once

#include <mutex>
#include <nlohmann/json.hpp>
#include <set>

#include "config/secrets.hpp"
#include "daemon/storage/catalog.hpp"

namespace bulkhead::node {

/// What a definition that is not sealed asks to have hidden.
config::Masks masks_in(const nlohmann::json& definition);

/// Any thread may call it.
class EnvironmentVault {
 public:
  /// Throws if the file is there and cannot be read.
  explicit EnvironmentVault(std::filesystem::path file);

  /// The version as it may be stored, once its values are synced to the file. One that is sealed
  /// already, or has no values, comes back as it is.
  [[nodiscard]] storage::Version seal(storage::Version version);
  /// The whole definition. Throws if the file has lost its values.
  [[nodiscard]] nlohmann::json definition_of(const storage::Version& version) const;
  [[nodiscard]] bool is_empty() const;
  /// Forgets the values of all versions but those with these digests.
  void retain(const std::set<std::string>& digests);

 private:
  [[nodiscard]] nlohmann::json read() const;
  /// With those in the file, where an operator may have put a copy back.
  [[nodiscard]] nlohmann::json known_patches() const;
  void store(nlohmann::json patches);

  std::filesystem::path file_;
  mutable std::mutex mutex_;
  nlohmann::json patches_ = nlohmann::json::object();
};

}  // namespace bulkhead::node

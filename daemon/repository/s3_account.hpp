// Where S3 is and how to log in to it, found as AWS's own tools find it: in the environment, then
// in a profile of the files `credentials` and `config`. Any thread may call it.
#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <string>

#include "daemon/repository/s3_signature.hpp"

namespace bulkhead::repository {

class S3Account {
 public:
  using Environment = std::map<std::string, std::string>;

  /// Throws if it finds no credentials, or a setting that cannot be right.
  explicit S3Account(const Environment& environment);

  /// The first call takes the credentials out of the process's environment, which workers inherit,
  /// so it has to come before there are other threads.
  static const S3Account& from_environment();

  /// With a scheme and without a last slash. Empty for Amazon's.
  [[nodiscard]] const std::string& endpoint() const { return endpoint_; }
  [[nodiscard]] const std::string& region() const { return region_; }
  [[nodiscard]] const std::string& ca_bundle() const { return ca_bundle_; }
  /// Those of a profile are read anew for each call, since they may have been rotated. While the
  /// files give none, the last ones stay in use and the log says why.
  [[nodiscard]] S3Credentials credentials() const;

 private:
  struct Profile;

  [[nodiscard]] Profile read_profile() const;
  [[nodiscard]] S3Credentials credentials_of(const Profile& profile) const;

  std::string profile_name_;
  std::filesystem::path credentials_file_;
  std::filesystem::path config_file_;
  bool has_keys_from_environment_ = false;
  std::string endpoint_;
  std::string region_;
  std::string ca_bundle_;
  mutable std::mutex mutex_;  ///< guards all below
  mutable S3Credentials credentials_;
  mutable std::string logged_fault_;
};

}  // namespace bulkhead::repository

// A store in S3, which many nodes may share: PREFIX/sha256/DIGEST for each file.
#pragma once

#include <mutex>

#include "daemon/repository/s3_session.hpp"
#include "daemon/repository/store.hpp"

namespace bulkhead::repository {

class S3Store final : public Store {
 public:
  static bool is_url(std::string_view location) { return location.starts_with("s3://"); }
  /// Takes s3://BUCKET/PREFIX, and makes no request yet.
  explicit S3Store(std::string_view url);

  /// Logs it if the bucket cannot be used. It takes a few seconds at most, and a fault is not
  /// thrown, since topologies still start from the node's own copies.
  void report_health() const;

  [[nodiscard]] std::string location() const override { return url_; }
  [[nodiscard]] bool is_intact(const Digest& digest) const override;
  [[nodiscard]] std::set<Digest> present(const Sizes& files) const override;
  [[nodiscard]] bool fetch(const Digest& digest, const std::filesystem::path& to) const override;
  void store(const std::vector<VerifiedFile>& files) override;
  void discard(const Digest& /*digest*/) override {}

 private:
  /// Its connection is kept for the next call.
  [[nodiscard]] std::shared_ptr<S3Session> borrow() const;
  /// Asks for one page of the listing. The first has no token.
  [[nodiscard]] S3Session::Request list_request(const std::string& token,
                                                std::size_t page_size) const;
  /// Adds the page's files to `found`. Returns the token of the next page, or nothing at the end.
  std::string read_page(const std::string& xml, Sizes& found) const;
  [[nodiscard]] Sizes list_all(S3Session& session) const;
  /// False also if it is damaged, which is remembered until it is stored again.
  bool download(const Digest& digest, const std::filesystem::path& to) const;

  std::string url_;
  std::string bucket_;
  std::string folder_;  ///< ends with a slash
  const S3Account& account_;
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<S3Session>> idle_;
  mutable std::set<Digest> damaged_;
};

}  // namespace bulkhead::repository

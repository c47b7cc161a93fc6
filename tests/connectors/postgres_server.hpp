// A PostgreSQL of the distribution's, on loopback and in a folder of its own.
#pragma once

#include "tests/support/process.hpp"

namespace bulkhead::test {

class PostgresServer {
 public:
  /// With characters that an address has to encode.
  static constexpr const char* password = "tangerine@7/x";

  PostgresServer();
  PostgresServer(const PostgresServer&) = delete;
  PostgresServer& operator=(const PostgresServer&) = delete;
  ~PostgresServer();

  void start();
  /// From now on it offers TLS, with that certificate.
  void use_tls(const fs::path& certificate, const fs::path& key) const;
  /// Ends each of its processes with SIGKILL.
  void kill();

  [[nodiscard]] int port() const { return port_; }
  [[nodiscard]] std::string url(const std::string& user = "app") const;
  /// What psql prints, with a bar between columns. Throws if a statement fails.
  std::string sql(const std::string& statements) const;

 private:
  [[nodiscard]] Result psql(const std::string& statements) const;

  Folder folder_;
  int port_;
  std::unique_ptr<Process> process_;
};

}  // namespace bulkhead::test

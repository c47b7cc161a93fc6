// A real Kafka broker and a real S3 server, on loopback, each for one test.
#pragma once

#include "tests/support/certificates.hpp"
#include "tests/support/daemon.hpp"

namespace bulkhead::test {

/// One that nothing listens on now.
int free_port();

class Broker {
 public:
  /// It also listens for SASL, where it knows the user "app" with the password "open-sesame" by
  /// PLAIN and SCRAM-SHA-256; and for TLS, where it wants a client's certificate.
  explicit Broker(const std::string& more_settings = {});

  [[nodiscard]] std::string address() const { return fmt::format("127.0.0.1:{}", ports_[0]); }
  [[nodiscard]] std::string sasl_address() const { return fmt::format("127.0.0.1:{}", ports_[1]); }
  [[nodiscard]] std::string tls_address() const { return fmt::format("127.0.0.1:{}", ports_[3]); }
  [[nodiscard]] const Certificates& certificates() const { return folder_; }
  void start();
  void stop(int signal);
  void signal(int number) const { process_->signal(number); }

  /// Runs tests/peers/kafka/Tool.java, which is on Kafka's own client, and returns its stdout.
  std::string tool(Strings arguments) const;

 private:
  Certificates folder_;
  std::array<int, 4> ports_{free_port(), free_port(), free_port(), free_port()};
  std::unique_ptr<Process> process_;
};

class ObjectServer {
 public:
  /// It has the bucket "bundles".
  ObjectServer();

  void start();
  void stop();
  /// A daemon's wrapper, which leads it here.
  [[nodiscard]] Strings environment(const std::string& secret = "open-sesame") const;
  /// A signed request by curl. It throws unless that succeeds.
  std::string request(const std::string& method, const std::string& target,
                      const std::string& body = {}) const;

 private:
  [[nodiscard]] Strings curl(const std::string& method, const std::string& target) const;

  Folder folder_;
  Strings command_;
  std::string endpoint_;
  std::unique_ptr<Process> process_;
};

}  // namespace bulkhead::test

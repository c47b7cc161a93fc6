// One HTTP request and its response, on a connection of their own. Every call blocks.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>

#include "daemon/api/address.hpp"
#include "daemon/api/tls.hpp"

namespace bulkhead::api {

/// The connection could not be made, or broke.
class Unreachable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class Exchange {
 public:
  /// Connects. With `patience`, a daemon that is silent for that long counts as unreachable.
  /// `while_waiting` is optional. It is called a few times in each silent second, and may throw.
  Exchange(const Address& address, const TlsFiles& tls,
           std::optional<std::chrono::milliseconds> patience, std::function<void()> while_waiting);
  ~Exchange();

  [[nodiscard]] bool is_loopback() const;
  void send_header(std::string_view method, const std::string& target, const std::string& token,
                   std::uint64_t body_size);
  /// False if the daemon has answered early, and wants no more. Then keep the piece until the
  /// response is read.
  bool send_body(std::string_view piece);
  /// Returns the status.
  unsigned read_header();
  void read_body(const std::function<void(std::string_view)>& take);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace bulkhead::api

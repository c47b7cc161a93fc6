#pragma once

#include "daemon/engine/control/log.hpp"

namespace bulkhead::engine {

/// The calls that other threads post to one task.
class Mailbox {
 public:
  Mailbox(Doorbell& bell, Log& log) : bell_(bell), log_(log) {}

  // Any thread may call these two.
  /// False once it is closed.
  bool post(host::Posted&& call);
  /// How many calls have not returned yet.
  [[nodiscard]] std::size_t size() const { return size_; }

  void run() { run_all(false); }
  /// Cancels the calls that wait.
  void close() { run_all(true); }

 private:
  void run_all(bool closing);

  Doorbell& bell_;
  Log& log_;
  std::atomic<std::size_t> size_{0};
  std::mutex mutex_;  ///< guards the next two
  bool is_closed_ = false;
  std::vector<host::Posted> calls_;
};

}  // namespace bulkhead::engine

// The sockets of one client of librdkafka's.
//
// A client's end waits for its last requests. During a join, the request to leave the group is
// queued behind one that the broker holds back, and would take five seconds to time out.
#pragma once

#include <sys/socket.h>
#include <unistd.h>

#include <mutex>
#include <set>

namespace bulkhead::builtins::kafka {

/// Any thread may call it.
class Connections {
 public:
  int open(int domain, int type, int protocol) {
    const int descriptor = socket(domain, type | SOCK_CLOEXEC, protocol);
    if (descriptor < 0) return descriptor;
    const std::lock_guard lock(mutex_);
    descriptors_.insert(descriptor);
    return descriptor;
  }

  int close(int descriptor) {
    const std::lock_guard lock(mutex_);
    descriptors_.erase(descriptor);
    return ::close(descriptor);
  }

  /// The requests that wait on them fail at once.
  void cut() {
    const std::lock_guard lock(mutex_);
    for (const int descriptor : descriptors_) shutdown(descriptor, SHUT_RDWR);
  }

 private:
  std::mutex mutex_;
  std::set<int> descriptors_;
};

}  // namespace bulkhead::builtins::kafka

// The files that file-lines is reading, so that no sink of the same topology writes over one.
#pragma once

#include <sys/stat.h>

#include <mutex>
#include <set>
#include <string>
#include <tuple>

namespace bulkhead::builtins {

class OpenInput {
 public:
  OpenInput(std::string_view topology, const struct stat& file) {
    const std::lock_guard lock(mutex_);
    entry_ = all_.emplace(topology, file.st_dev, file.st_ino);
  }
  OpenInput(const OpenInput&) = delete;
  OpenInput& operator=(const OpenInput&) = delete;
  ~OpenInput() {
    const std::lock_guard lock(mutex_);
    all_.erase(entry_);
  }

  static bool exists(std::string_view topology, const struct stat& file) {
    const std::lock_guard lock(mutex_);
    return all_.contains({std::string(topology), file.st_dev, file.st_ino});
  }

 private:
  using All = std::multiset<std::tuple<std::string, dev_t, ino_t>>;

  static inline std::mutex mutex_;
  static inline All all_;
  All::iterator entry_;
};

}  // namespace bulkhead::builtins

// The files that file-lines is reading, so that no sink of the same topology writes over one.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <mutex>

#include "file.hpp"

namespace bulkhead::builtins {

class OpenInputs {
 public:
  using Test = std::function<bool(const FileStatus::Id&, const std::string& path)>;

  OpenInputs(std::string_view topology, Test is_input) {
    const std::lock_guard lock(mutex_);
    entry_ = all_.emplace(topology, std::move(is_input));
  }
  OpenInputs(const OpenInputs&) = delete;
  OpenInputs& operator=(const OpenInputs&) = delete;
  ~OpenInputs() {
    const std::lock_guard lock(mutex_);
    all_.erase(entry_);
  }

  static bool include(std::string_view topology, const FileStatus::Id& file,
                      const std::string& path) {
    const std::lock_guard lock(mutex_);
    const auto [first, end] = all_.equal_range(std::string(topology));
    return std::any_of(first, end, [&](const auto& entry) { return entry.second(file, path); });
  }

 private:
  using All = std::multimap<std::string, Test>;

  static inline std::mutex mutex_;
  static inline All all_;
  All::iterator entry_;
};

}  // namespace bulkhead::builtins

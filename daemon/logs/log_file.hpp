// A topology's log: topology.log in its folder, rotated to topology.1.log and onwards.
#pragma once

#include <filesystem>
#include <memory>

#include "daemon/logs/entry.hpp"

namespace spdlog {
class logger;
}

namespace bulkhead::logs {

constexpr std::size_t kept_files = 5;

/// Age 0 is the file being written.
std::filesystem::path file_of_age(const std::filesystem::path& folder, std::size_t age);

class LogFile {
 public:
  /// `size` is that of each file.
  LogFile(std::filesystem::path folder, std::size_t size);
  LogFile(const LogFile&) = delete;
  LogFile& operator=(const LogFile&) = delete;
  ~LogFile();

  /// The entry is in the file when this returns, or is counted as lost.
  void write(const Entry& entry);
  /// Has the next entry begin a new file, if somebody has deleted or moved this one.
  void notice_removal();
  [[nodiscard]] std::uint64_t lost() const { return lost_; }

 private:
  void open();
  void append(std::string_view lines);

  std::filesystem::path folder_;
  std::size_t size_;
  bool is_writing_ = false;
  std::uint64_t lost_ = 0;
  std::uint64_t reported_ = 0;
  std::unique_ptr<spdlog::logger> logger_;  ///< null after a failure
};

}  // namespace bulkhead::logs

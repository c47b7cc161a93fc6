// A topology's log: topology.log in its folder, rotated to topology.1.log and onwards.
#pragma once

#include <memory>

#include "daemon/logs/entry.hpp"
#include "isolation/posix/descriptor.hpp"

namespace spdlog {
class logger;
}

namespace bulkhead::logs {

class LogFile {
 public:
  static constexpr std::size_t default_size = 16 << 20;

  explicit LogFile(const std::filesystem::path& folder, std::size_t size = default_size);

  /// The line is in the file when this returns. A failure to write is reported on stderr.
  void write(const Entry& entry);

 private:
  std::shared_ptr<spdlog::logger> logger_;
};

/// Reads a log from its oldest line on, across rotations. Use it on the thread that writes the log.
class LogReader {
 public:
  /// Starts with the last `tail` lines, if that is given.
  LogReader(std::filesystem::path folder, std::optional<std::size_t> tail);

  /// The next piece, which is empty if all that has been written so far is read.
  std::string read();

 private:
  void seek_tail(std::size_t lines);

  std::filesystem::path folder_;
  posix::Descriptor file_;
};

}  // namespace bulkhead::logs

// A savepoint: all of a topology's state in one file. This is a stored format.
//
// The file starts with the line "bulkhead savepoint 1". Then come frames, each as its length (8
// bytes, little-endian), its bytes, and the CRC-32 (4 bytes) of the lengths and bytes of all frames
// so far. The first frame is a JSON object that says where the state comes from. The last one is
// empty, and nothing follows it. Each frame between has the bytes of a checkpoint, as
// engine/checkpoint/format.hpp describes them, and together they set each key once.
#pragma once

#include <functional>

#include "isolation/posix/descriptor.hpp"

namespace bulkhead::storage {

/// Failures are thrown as std::system_error.
class SavepointWriter {
 public:
  SavepointWriter(std::filesystem::path path, std::string_view origin);

  void add(std::string_view frame);
  /// Without it, the file is no savepoint. It does not sync.
  void finish() { add({}); }

 private:
  std::filesystem::path path_;
  posix::Descriptor file_;
  std::uint32_t checksum_ = 0;
};

/// Each call throws config::ProblemError if the file is cut short, damaged or of a newer format.
class SavepointReader {
 public:
  /// Errors call the file `name`.
  SavepointReader(const std::filesystem::path& path, std::string name);

  /// The first frame.
  [[nodiscard]] const std::string& origin() const { return origin_; }
  /// Passes on the other frames. Call it once. The file is sound only if this returns.
  void read(const std::function<void(std::string_view)>& take);
  void verify() {
    read([](std::string_view) {});
  }

 private:
  void read_first_line();
  std::string read_frame();
  std::string read_bytes(std::uint64_t size);
  [[noreturn]] void refuse(const std::string& why) const;

  std::string name_;
  posix::Descriptor file_;
  std::uint64_t size_;
  std::uint64_t offset_ = 0;
  std::uint32_t checksum_ = 0;
  std::string origin_;
};

}  // namespace bulkhead::storage

// The file `head` beside the checkpoints, which says how far they are known to reach. Without it, a
// checkpoint that was lost would look like one that was never finished. This is a stored format:
// the file's number, its size, and a CRC-32 of those two, each in 8 bytes, little-endian.
//
// It is written after its checkpoint is synced, and is not synced itself. After a power cut it may
// be behind the checkpoints, but it is never ahead of them.
#pragma once

#include <optional>

#include "isolation/posix/descriptor.hpp"
#include "isolation/posix/file_lock.hpp"

namespace bulkhead::storage {

class CheckpointHead {
 public:
  struct Mark {
    std::uint64_t file_number = 0;
    std::uint64_t file_size = 0;
  };

  /// Waits until no other worker has the folder, and holds it.
  explicit CheckpointHead(const std::filesystem::path& folder);

  /// Nothing if there is no sound mark, as in a folder of the first release.
  [[nodiscard]] std::optional<Mark> read() const;
  void write(const Mark& mark);

 private:
  std::filesystem::path file_;
  posix::FileLock lock_;
};

}  // namespace bulkhead::storage

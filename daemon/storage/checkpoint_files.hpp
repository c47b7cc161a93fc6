// Checkpoints in a folder. This is a stored format.
//
// A file checkpoints-NUMBER starts with the line "bulkhead checkpoints 1". Then come a full
// checkpoint and those after it, each as its length (8 bytes, little-endian), its CRC-32 (4 bytes)
// and its bytes. A checkpoint is streamed, so its length and CRC are zeros until its end is
// written. A file gets its name only once its first checkpoint is synced. A new one is begun when
// the changes have outgrown that, and the one before it is kept to fall back on.
#pragma once

#include "daemon/engine/checkpoint/checkpoint_store.hpp"
#include "isolation/posix/descriptor.hpp"

namespace bulkhead::storage {

class CheckpointFiles final : public engine::CheckpointStore {
 public:
  using Warn = std::function<void(const std::string&)>;

  /// Waits until no other process has the folder.
  CheckpointFiles(std::filesystem::path folder, Warn warn);
  CheckpointFiles(const CheckpointFiles&) = delete;
  CheckpointFiles& operator=(const CheckpointFiles&) = delete;
  /// Takes back a checkpoint that was begun and not committed.
  ~CheckpointFiles() override;

  void read(const std::function<void(std::string_view)>& take) override;
  [[nodiscard]] bool has_lost_any() const override { return number_ != 0 && !can_append_; }
  [[nodiscard]] bool wants_full() const override;
  void begin(bool full) override;
  void append(std::string_view bytes) override;
  void commit() override;

 private:
  /// The checkpoint that is being written.
  struct Draft {
    std::filesystem::path path;
    posix::Descriptor file;
    bool is_full = false;
    std::uint64_t frame_at = 0;
    std::uint64_t size = 0;
    std::uint32_t sum = 0;

    void write_at(std::uint64_t offset, std::string_view bytes) const;
  };

  [[nodiscard]] std::vector<std::uint64_t> numbers() const;
  [[nodiscard]] std::filesystem::path path_of(std::uint64_t number) const;
  /// False if not even its first checkpoint is sound.
  bool read_file(std::uint64_t number, const std::function<void(std::string_view)>& take);
  void adopt_new_file();

  std::filesystem::path folder_;
  Warn warn_;
  posix::Descriptor lock_;
  std::uint64_t number_ = 0;  ///< of the file that is in use, or 0
  bool can_append_ = false;
  std::uint64_t full_size_ = 0;
  std::uint64_t size_ = 0;
  Draft draft_;
};

}  // namespace bulkhead::storage

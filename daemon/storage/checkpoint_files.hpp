// Checkpoints in a folder. This is a stored format.
//
// A file checkpoints-NUMBER starts with the line "bulkhead checkpoints 1". Then come a whole
// checkpoint and those after it, each as its length (8 bytes, little-endian), its CRC-32 (4 bytes)
// and its bytes. A file gets its name only once its first checkpoint is synced. A new one is begun
// when the changes have outgrown that, and the one before it is kept to fall back on.
#pragma once

#include "daemon/engine/checkpoint_store.hpp"
#include "isolation/posix/descriptor.hpp"

namespace bulkhead::storage {

class CheckpointFiles final : public engine::CheckpointStore {
 public:
  using Warn = std::function<void(const std::string&)>;

  /// Waits until no other process has the folder.
  CheckpointFiles(std::filesystem::path folder, Warn warn);

  void read(const std::function<void(std::string_view)>& take) override;
  [[nodiscard]] bool has_lost_any() const override { return number_ != 0 && !can_append_; }
  [[nodiscard]] bool wants_whole() const override;
  void write(const std::vector<std::string>& parts, bool whole) override;

 private:
  [[nodiscard]] std::vector<std::uint64_t> numbers() const;
  [[nodiscard]] std::filesystem::path path_of(std::uint64_t number) const;
  /// False if not even its first checkpoint is sound.
  bool read_file(std::uint64_t number, const std::function<void(std::string_view)>& take);
  void begin_file(const std::vector<std::string>& parts);

  std::filesystem::path folder_;
  Warn warn_;
  posix::Descriptor lock_;
  std::uint64_t number_ = 0;  ///< of the file that is in use, or 0
  bool can_append_ = false;
  std::uint64_t whole_size_ = 0;
  std::uint64_t size_ = 0;
};

}  // namespace bulkhead::storage

#include "daemon/storage/checkpoint_head.hpp"

#include <zlib.h>

#include <array>
#include <bit>

#include "daemon/storage/state_layout.hpp"

namespace bulkhead::storage {
namespace {

struct StoredMark {
  CheckpointHead::Mark mark;
  std::uint64_t checksum = 0;
};
using MarkBytes = std::array<char, sizeof(StoredMark)>;

std::uint64_t checksum_of(const CheckpointHead::Mark& mark) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(&mark), sizeof mark);
}

}  // namespace

CheckpointHead::CheckpointHead(const std::filesystem::path& folder)
    : file_(folder / layout::head), lock_(file_, posix::FileLock::Wait::yes) {
  if (lock_.error() != 0)
    throw std::system_error(lock_.error(), std::generic_category(),
                            "cannot lock " + file_.string());
}

std::optional<CheckpointHead::Mark> CheckpointHead::read() const {
  MarkBytes bytes{};
  const std::size_t size = posix::read_some(posix::open_file(file_), bytes, file_);
  const auto stored = std::bit_cast<StoredMark>(bytes);
  if (size != bytes.size() || stored.checksum != checksum_of(stored.mark)) return std::nullopt;
  return stored.mark;
}

void CheckpointHead::write(const Mark& mark) {
  const auto bytes = std::bit_cast<MarkBytes>(StoredMark{mark, checksum_of(mark)});
  posix::write_all(posix::open_file(file_, O_WRONLY | O_CREAT), {bytes.data(), bytes.size()},
                   file_);
}

}  // namespace bulkhead::storage

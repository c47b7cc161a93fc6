#include "output_file.hpp"

#include <sys/xattr.h>

#include <algorithm>
#include <array>

#include "file_text.hpp"

namespace bulkhead::builtins {
namespace {

constexpr const char* start_attribute = "user.bulkhead.start";

}  // namespace

OutputFile::OutputFile(const File& file)
    : file_(file), readable_(file.name(), O_RDONLY), lock_(file.name(), posix::FileLock::Wait::no) {
  if (lock_.error() == EWOULDBLOCK)
    throw std::system_error(EWOULDBLOCK, std::generic_category(),
                            file.name() + " is locked by another writer");
}

std::int64_t OutputFile::checksum_before(std::int64_t end) const {
  const std::int64_t size = std::min<std::int64_t>(end, 64);
  return Fingerprint::Sample::of(readable_.read_at(end - size, size)).checksum + 1;
}

std::int64_t OutputFile::end_of_last_row(std::int64_t from, std::int64_t to) const {
  while (to > from) {
    const std::int64_t size = std::min<std::int64_t>(to - from, 64 << 10);
    to -= size;
    if (const std::size_t at = readable_.read_at(to, size).rfind('\n'); at != std::string::npos)
      return to + static_cast<std::int64_t>(at) + 1;
  }
  return from;
}

std::string OutputFile::bytes_from(std::int64_t offset) const {
  return readable_.read_at(offset, std::max<std::int64_t>(0, file_.status().stamp.size - offset));
}

void OutputFile::cut(std::int64_t length) const {
  if (ftruncate(file_.descriptor(), length) != 0 || fdatasync(file_.descriptor()) != 0)
    file_.fail("cannot cut");
}

void OutputFile::mark_start(std::int64_t token) const {
  const std::array<std::int64_t, 2> mark{token, status().stamp.size};
  if (fsetxattr(file_.descriptor(), start_attribute, mark.data(), sizeof mark, 0) == 0)
    fsync(file_.descriptor());
}

std::optional<std::int64_t> OutputFile::marked_start(std::int64_t token) const {
  std::array<std::int64_t, 2> mark{};
  const ssize_t size = fgetxattr(file_.descriptor(), start_attribute, mark.data(), sizeof mark);
  return size == sizeof mark && mark[0] == token ? std::optional(mark[1]) : std::nullopt;
}

}  // namespace bulkhead::builtins

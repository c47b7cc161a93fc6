// The file behind a built-in's `path`.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>

namespace bulkhead::builtins {

class File {
 public:
  File(const std::filesystem::path& path, int flags)
      : name_(path), descriptor_(open(path.c_str(), flags | O_CLOEXEC, 0666)) {
    if (descriptor_ < 0) fail("cannot open");
  }
  /// Takes a copy of the descriptor.
  File(std::string name, int descriptor, std::nullptr_t /*standard*/)
      : name_(std::move(name)), descriptor_(fcntl(descriptor, F_DUPFD_CLOEXEC, 0)) {
    if (descriptor_ < 0) fail("cannot use");
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() { close(descriptor_); }

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] int descriptor() const { return descriptor_; }

  /// In nanoseconds since 1970, or 0 where the file system does not keep it.
  [[nodiscard]] std::int64_t birth() const {
    struct statx result{};
    statx(descriptor_, "", AT_EMPTY_PATH, STATX_BTIME, &result);
    return result.stx_btime.tv_sec * 1'000'000'000 + result.stx_btime.tv_nsec;
  }

  [[nodiscard]] struct stat status() const {
    struct stat result{};
    if (fstat(descriptor_, &result) != 0) fail("cannot examine");
    return result;
  }

  /// Throws for errno.
  [[noreturn]] void fail(const std::string& action) const {
    throw std::system_error(errno, std::generic_category(), action + ' ' + name_);
  }

 private:
  std::string name_;
  int descriptor_;
};

}  // namespace bulkhead::builtins

// An exclusive flock that the child of a fork does not inherit. A plugin's child that runs on would
// otherwise keep the next worker from the file.
//
// A flock lasts as long as anything refers to its open file. Here only a mapping does, which fork
// leaves out. It is all in this header, since the built-ins link none of the host's code.
#pragma once

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

namespace bulkhead::posix {

class FileLock {
 public:
  enum class Wait : std::uint8_t { no, yes };

  /// Creates the file if need be. `error` tells whether it holds the lock.
  FileLock(const std::filesystem::path& file, Wait wait) {
    descriptor_ = open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (descriptor_ < 0 && errno == EACCES) descriptor_ = open(file.c_str(), O_WRONLY | O_CLOEXEC);
    const int operation = wait == Wait::yes ? LOCK_EX : LOCK_EX | LOCK_NB;
    if (descriptor_ < 0 || TEMP_FAILURE_RETRY(flock(descriptor_, operation)) != 0) {
      error_ = errno;
      return;
    }
    // Where the file cannot be mapped, the descriptor holds the lock.
    mapping_ = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE, descriptor_, 0);
    if (mapping_ == MAP_FAILED) return;
    madvise(mapping_, 1, MADV_DONTFORK);
    close(descriptor_);
    descriptor_ = -1;
  }
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock() {
    if (mapping_ != MAP_FAILED) munmap(mapping_, 1);
    if (descriptor_ >= 0) close(descriptor_);
  }

  /// 0, or the errno. It is EWOULDBLOCK if another has the lock.
  [[nodiscard]] int error() const { return error_; }

 private:
  int descriptor_ = -1;
  void* mapping_ = MAP_FAILED;
  int error_ = 0;
};

}  // namespace bulkhead::posix

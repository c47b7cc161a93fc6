#include "daemon/rocksdb/patient_file_system.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <system_error>
#include <thread>
#include <utility>

namespace bulkhead::rocks {
namespace {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

constexpr std::chrono::milliseconds retry_delay{100};

bool lacks_room(int error) { return error == ENOSPC || error == EDQUOT || error == EFBIG; }

std::string describe(const std::string& path, int error) {
  return "cannot write " + path + ": " + std::generic_category().message(error);
}

/// RocksDB's own file cannot go on after a write that was cut short.
class PatientFile final : public rocksdb::FSWritableFile {
 public:
  PatientFile(PatientFileSystem& system, std::string path, int descriptor)
      : system_(system), path_(std::move(path)), descriptor_(descriptor) {}
  PatientFile(const PatientFile&) = delete;
  PatientFile& operator=(const PatientFile&) = delete;
  ~PatientFile() override {
    if (descriptor_ >= 0) close(descriptor_);
  }

  using FSWritableFile::Append;
  IOStatus Append(const rocksdb::Slice& bytes, const IOOptions& /*options*/,
                  IODebugContext* /*debug*/) override {
    std::string_view rest(bytes.data(), bytes.size());
    return system_.persist(path_, [&] {
      while (!rest.empty()) {
        const ssize_t count = TEMP_FAILURE_RETRY(write(descriptor_, rest.data(), rest.size()));
        if (count < 0) return false;
        rest.remove_prefix(count);
        size_ += count;
      }
      return true;
    });
  }

  IOStatus Flush(const IOOptions& /*options*/, IODebugContext* /*debug*/) override {
    return IOStatus::OK();
  }
  /// It is not repeated, since the kernel may have dropped what it could not write.
  IOStatus Sync(const IOOptions& /*options*/, IODebugContext* /*debug*/) override {
    return result_of(fdatasync(descriptor_));
  }
  IOStatus Close(const IOOptions& /*options*/, IODebugContext* /*debug*/) override {
    return descriptor_ < 0 ? IOStatus::OK() : result_of(close(std::exchange(descriptor_, -1)));
  }
  std::uint64_t GetFileSize(const IOOptions& /*options*/, IODebugContext* /*debug*/) override {
    return size_;
  }

 private:
  [[nodiscard]] IOStatus result_of(int result) const {
    return result == 0 ? IOStatus::OK() : IOStatus::IOError(describe(path_, errno));
  }

  PatientFileSystem& system_;
  std::string path_;
  int descriptor_;
  std::uint64_t size_ = 0;
};

}  // namespace

IOStatus PatientFileSystem::persist(const std::string& path, const std::function<bool()>& call) {
  int error = call() ? 0 : errno;
  if (lacks_room(error)) {
    std::unique_lock lock(mutex_);
    ++waiting_;
    while (lacks_room(error) && waits_(describe(path, error))) {
      lock.unlock();
      std::this_thread::sleep_for(retry_delay);
      error = call() ? 0 : errno;
      lock.lock();
    }
    --waiting_;
    if (waiting_ == 0 && error == 0) waits_({});
  }
  return error == 0 ? IOStatus::OK() : IOStatus::IOError(describe(path, error));
}

IOStatus PatientFileSystem::NewWritableFile(const std::string& path,
                                            const rocksdb::FileOptions& /*options*/,
                                            std::unique_ptr<rocksdb::FSWritableFile>* file,
                                            IODebugContext* /*debug*/) {
  return persist(path, [&] {
    const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (descriptor >= 0) *file = std::make_unique<PatientFile>(*this, path, descriptor);
    return descriptor >= 0;
  });
}

IOStatus PatientFileSystem::CreateDir(const std::string& path, const IOOptions& /*options*/,
                                      IODebugContext* /*debug*/) {
  return persist(path, [&] { return mkdir(path.c_str(), 0700) == 0; });
}

IOStatus PatientFileSystem::LinkFile(const std::string& from, const std::string& to,
                                     const IOOptions& /*options*/, IODebugContext* /*debug*/) {
  return persist(to, [&] { return link(from.c_str(), to.c_str()) == 0; });
}

IOStatus PatientFileSystem::RenameFile(const std::string& from, const std::string& to,
                                       const IOOptions& /*options*/, IODebugContext* /*debug*/) {
  return persist(to, [&] { return rename(from.c_str(), to.c_str()) == 0; });
}

}  // namespace bulkhead::rocks

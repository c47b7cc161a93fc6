#include "daemon/logs/log_file.hpp"

#include <spdlog/logger.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <sys/stat.h>
#include <unistd.h>

namespace bulkhead::logs {
namespace {

namespace fs = std::filesystem;
using Sink = spdlog::sinks::rotating_file_sink_st;

constexpr std::size_t older_files = 4;
constexpr std::size_t piece_size = 64 << 10;

/// Age 0 is the file being written.
fs::path file_of_age(const fs::path& folder, std::size_t age) {
  return Sink::calc_filename(folder / "topology.log", age);
}

posix::Descriptor open_oldest(const fs::path& folder) {
  for (std::size_t age = older_files + 1; age-- > 0;) {
    if (fs::exists(file_of_age(folder, age))) return posix::open_file(file_of_age(folder, age));
  }
  return {};
}

std::optional<std::size_t> age_of(const posix::Descriptor& file, const fs::path& folder) {
  struct stat own{};
  fstat(file.get(), &own);
  for (std::size_t age = 0; age <= older_files; ++age) {
    struct stat named{};
    if (stat(file_of_age(folder, age).c_str(), &named) == 0 && named.st_ino == own.st_ino)
      return age;
  }
  return std::nullopt;
}

}  // namespace

LogFile::LogFile(const fs::path& folder, std::size_t size) {
  fs::create_directories(folder);
  spdlog::file_event_handlers events;
  events.after_open = [](const std::string&, FILE* file) {
    fcntl(fileno(file), F_SETFD, FD_CLOEXEC);
  };
  logger_ = std::make_shared<spdlog::logger>(
      folder.filename(),
      std::make_shared<Sink>(file_of_age(folder, 0), size, older_files, false, events));
  logger_->set_formatter(
      std::make_unique<spdlog::pattern_formatter>("%v", spdlog::pattern_time_type::utc, ""));
  logger_->flush_on(spdlog::level::info);
}

void LogFile::write(const Entry& entry) { logger_->log(spdlog::level::info, format(entry)); }

LogReader::LogReader(fs::path folder, std::optional<std::size_t> tail)
    : folder_(std::move(folder)), file_(open_oldest(folder_)) {
  if (tail) seek_tail(*tail);
}

void LogReader::seek_tail(std::size_t lines) {
  // Going backwards, the line end before the wanted lines is the first after `lines` of them.
  std::string piece(piece_size, '\0');
  for (std::size_t age = 0; age <= older_files && fs::exists(file_of_age(folder_, age)); ++age) {
    posix::Descriptor file = posix::open_file(file_of_age(folder_, age));
    for (off_t end = lseek(file.get(), 0, SEEK_END); end > 0;) {
      const off_t start = std::max<off_t>(0, end - off_t{piece_size});
      const ssize_t size =
          posix::checked(pread(file.get(), piece.data(), end - start, start), "cannot read a log");
      for (ssize_t i = size; i-- > 0;) {
        if (piece[i] != '\n' || lines-- > 0) continue;
        lseek(file.get(), start + i + 1, SEEK_SET);
        file_ = std::move(file);
        return;
      }
      end = start;
    }
  }
}

std::string LogReader::read() {
  std::string piece(piece_size, '\0');
  while (file_) {
    if (const std::size_t size = posix::read_some(file_, piece, "a log"))
      return piece.substr(0, size);
    const auto age = age_of(file_, folder_);
    if (age == 0) return {};
    if (!age) {
      file_ = open_oldest(folder_);
      return format({"warn", "this reader fell behind, and may have missed lines here"});
    }
    file_ = posix::open_file(file_of_age(folder_, *age - 1));
  }
  return {};
}

}  // namespace bulkhead::logs

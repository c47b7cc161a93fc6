#include "daemon/logs/log_file.hpp"

#include <fcntl.h>
#include <spdlog/logger.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/rotating_file_sink.h>

#include <fstream>

#include "daemon/logs/console.hpp"
#include "isolation/posix/descriptor.hpp"

namespace bulkhead::logs {
namespace {

namespace fs = std::filesystem;
using RotatingSink = spdlog::sinks::rotating_file_sink_st;

/// As a full disk or a power cut can leave it.
bool ends_within_a_line(const fs::path& file) {
  std::ifstream in(file);
  char last = '\n';
  in.seekg(-1, std::ios::end).get(last);
  return last != '\n';
}

}  // namespace

fs::path file_of_age(const fs::path& folder, std::size_t age) {
  return RotatingSink::calc_filename(folder / "topology.log", age);
}

LogFile::LogFile(fs::path folder, std::size_t size)
    : folder_(std::move(folder)), size_(std::max<std::size_t>(size, 1)) {
  // A daemon has to start on a full disk.
  std::error_code found_by_the_first_write;
  fs::create_directories(folder_, found_by_the_first_write);
}

LogFile::~LogFile() = default;

void LogFile::open() {
  // spdlog would try again and again, and sleep in between.
  fs::create_directories(folder_);
  posix::open_file(file_of_age(folder_, 0), O_WRONLY | O_CREAT, 0666);

  spdlog::file_event_handlers events;
  events.after_open = [](const std::string&, FILE* file) {
    fcntl(fileno(file), F_SETFD, FD_CLOEXEC);
  };
  // A reader that has stalled in the oldest file would keep its space after it is deleted.
  events.after_close = [this](const std::string&) {
    std::error_code there_may_be_none;
    if (is_writing_) fs::resize_file(file_of_age(folder_, kept_files - 1), 0, there_may_be_none);
  };
  logger_ = std::make_unique<spdlog::logger>(
      folder_.filename(), std::make_shared<RotatingSink>(file_of_age(folder_, 0), size_,
                                                         kept_files - 1, false, events));
  logger_->set_formatter(
      std::make_unique<spdlog::pattern_formatter>("%v", spdlog::pattern_time_type::utc, ""));
  logger_->set_error_handler([](const std::string& what) { throw std::runtime_error(what); });
  logger_->flush_on(spdlog::level::info);
  if (ends_within_a_line(file_of_age(folder_, 0))) append("\n");
}

void LogFile::notice_removal() {
  std::error_code unknown;
  if (!exists(file_of_age(folder_, 0), unknown)) logger_.reset();
}

void LogFile::append(std::string_view lines) {
  is_writing_ = true;
  logger_->log(spdlog::level::info, lines);
  is_writing_ = false;
}

void LogFile::write(const Entry& entry) {
  const std::string lines = format(entry);
  try {
    if (!logger_) open();
    if (lost_ > reported_) {
      append(format({"warn", fmt::format("lines lost here, since the log could not be written: {}",
                                         lost_ - reported_)}));
      reported_ = lost_;
    }
    append(lines);
  } catch (const std::exception& error) {
    is_writing_ = false;
    logger_.reset();
    if (lost_ == reported_) print({"error", error.what()}, folder_.filename().string());
    lost_ += std::ranges::count(lines, '\n');
  }
}

}  // namespace bulkhead::logs

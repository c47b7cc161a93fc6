#include "daemon/logs/console.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

// The place in this file would be the same for every entry.
#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include <array>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <thread>
#include <utility>
#include <vector>

#include "config/log_level.hpp"

namespace bulkhead::logs {
namespace {

constexpr std::size_t queue_bytes = 1 << 20;

/// Lines for stderr, or the fields of an entry of the journal.
using Record = std::vector<std::string>;

Record journal_fields(const Entry& entry, std::string_view topology) {
  constexpr std::array priorities{LOG_DEBUG, LOG_INFO, LOG_WARNING, LOG_ERR};
  const int rank = config::parse_level(entry.level).value_or(config::default_level);
  // journalctl indents a message's further lines, so they need no prefix.
  Record fields{fmt::format("MESSAGE=[{}{}{}] {}", topology, topology.empty() ? "" : "/",
                            entry.source, printable(entry.text)),
                fmt::format("PRIORITY={}", priorities.at(rank)), "SYSLOG_IDENTIFIER=bulkhead"};
  if (!topology.empty()) fields.push_back(fmt::format("TOPOLOGY={}", topology));
  if (const auto [component, task] = entry.component_and_task(); !component.empty())
    fields.insert(fields.end(), {"COMPONENT=" + component, "TASK=" + task});
  return fields;
}

Record record_of(const Entry& entry, std::string_view topology) {
  if (console_is_journal()) return journal_fields(entry, topology);
  static const bool colours = wants_colour(STDERR_FILENO);
  std::string lines = format(entry, topology);
  return {colours ? coloured(lines) : std::move(lines)};
}

void write_record(Record record) {
  if (!console_is_journal()) {
    std::fputs(record.front().c_str(), stderr);
    return;
  }
  std::vector<iovec> fields;
  for (std::string& field : record) fields.push_back({field.data(), field.size()});
  sd_journal_sendv(fields.data(), static_cast<int>(fields.size()));
}

class Relay {
 public:
  Relay() { std::thread(&Relay::run, this).detach(); }

  void push(Record record) {
    const std::lock_guard lock(mutex_);
    if (queued_ >= queue_bytes) {
      ++dropped_;
      return;
    }
    queued_ += record.front().size();
    queue_.push_back(std::move(record));
    changed_.notify_all();
  }

  void drain() {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, std::chrono::seconds(1), [this] { return queued_ == 0; });
  }

  std::uint64_t dropped() {
    const std::lock_guard lock(mutex_);
    return dropped_;
  }

 private:
  [[noreturn]] void run() {
    std::unique_lock lock(mutex_);
    for (std::uint64_t reported = 0;;) {
      changed_.wait(lock, [this] { return !queue_.empty(); });
      Record record = std::move(queue_.front());
      queue_.pop_front();
      const std::size_t size = record.front().size();
      const std::uint64_t lost = queue_.empty() ? dropped_ - std::exchange(reported, dropped_) : 0;
      lock.unlock();
      write_record(std::move(record));
      if (lost > 0) {
        write_record(record_of(
            {"warn", fmt::format("lines dropped, since this log's reader stalled: {}", lost)}, {}));
      }
      lock.lock();
      queued_ -= size;
      changed_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Record> queue_;
  std::size_t queued_ = 0;
  std::uint64_t dropped_ = 0;
};

/// Never destroyed, since its thread may be stuck in a write when the program ends.
std::atomic<Relay*> relay{nullptr};

}  // namespace

bool console_is_journal() {
  static const bool is_journal = [] {
    const char* stream = std::getenv("JOURNAL_STREAM");
    struct stat own{};
    return stream != nullptr && fstat(STDERR_FILENO, &own) == 0 &&
           fmt::format("{}:{}", own.st_dev, own.st_ino) == stream;
  }();
  return is_journal;
}

void print(const Entry& entry, std::string_view topology) {
  if (Relay* detached = relay) {
    detached->push(record_of(entry, topology));
  } else {
    write_record(record_of(entry, topology));
  }
}

void detach_console() { relay = new Relay; }

void drain_console() {
  if (Relay* detached = relay) detached->drain();
}

std::uint64_t dropped_console_lines() {
  Relay* detached = relay;
  return detached != nullptr ? detached->dropped() : 0;
}

}  // namespace bulkhead::logs

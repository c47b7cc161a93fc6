// The files that a file-lines spout knows, with each task's queue of those that have lines to read.
#pragma once

#include <deque>
#include <functional>
#include <list>
#include <set>

#include "bookmarks.hpp"

namespace bulkhead::builtins {

/// The task that reads a file, and the key of its bookmark there.
struct FileKey {
  std::size_t task = 0;
  Bookmarks::Key number = 0;

  auto operator<=>(const FileKey&) const = default;
};

/// It stands for a text and the position in it. The file that holds the text can change.
struct TrackedFile {
  using Clock = std::chrono::steady_clock;

  FileKey key;
  Bookmark bookmark;
  bool is_wanted = true;  ///< false if it was found by a `path` that the spout no longer has
  /// The file when its text was last seen to continue the fingerprint. It is read only then.
  std::optional<FileStatus::Stamp> verified;
  std::shared_ptr<File> open_file;  ///< it keeps a file readable that is deleted or moved away
  std::uint64_t generation = 0;     ///< counts the times that its text has passed to a copy
  Clock::time_point changed_at = Clock::now();
  bool is_deleted = false;  ///< only `open_file` still leads to it
  bool is_rotated = false;
  bool is_queued = false;
  bool has_ended = false;  ///< all of it has been read, also a last line without a line end

  [[nodiscard]] bool is_missing() const { return bookmark.missing_since != 0; }
  /// Null if it is no longer at its location. Throws std::system_error.
  [[nodiscard]] std::shared_ptr<File> open() const {
    return open_file ? open_file : open_if_there(bookmark.identity.location, bookmark.identity.id);
  }
  /// Its text has been verified with that stamp, and may have more to read.
  void note_growth(const FileStatus::Stamp& stamp) {
    verified = stamp;
    changed_at = Clock::now();
    has_ended = false;
    bookmark.is_retired = false;
  }
};

class TrackedFiles {
 public:
  explicit TrackedFiles(std::size_t task_count) : tasks_(task_count) {}

  [[nodiscard]] std::map<FileKey, TrackedFile>& all() { return files_; }
  [[nodiscard]] TrackedFile* find(const FileKey& key);
  TrackedFile& restore(const FileKey& key, Bookmark bookmark);
  /// Files of one name go to one task, so a log's lines stay in order when it is rotated.
  TrackedFile& add(Bookmark bookmark);
  /// Before the first scan: gives each file to the task that `add` would choose.
  void share_out();
  void erase(TrackedFile& file);
  void mark_missing(TrackedFile& file, std::int64_t now);

  /// Its bookmark has to be saved or erased.
  void note_change(const FileKey& key) { tasks_[key.task].changed.insert(key.number); }
  [[nodiscard]] std::set<Bookmarks::Key>& changed(std::size_t task) { return tasks_[task].changed; }

  /// Closes the file that has been unused for longest, if too many are open.
  void keep_open(TrackedFile& file, std::shared_ptr<File> open_file);
  void close(TrackedFile& file);

  enum class Place : std::uint8_t { front, back };
  void enqueue(TrackedFile& file, Place place);
  /// The first that need not wait, or null. The others keep their places.
  TrackedFile* dequeue(std::size_t task, const std::function<bool(const TrackedFile&)>& must_wait);

 private:
  struct Task {
    Bookmarks::Key last_number = 0;
    std::set<Bookmarks::Key> changed;
    std::deque<Bookmarks::Key> queue;
  };

  [[nodiscard]] std::size_t task_for(const std::string& name) const;

  std::map<FileKey, TrackedFile> files_;
  std::vector<Task> tasks_;
  std::list<TrackedFile*> open_;  ///< the most recently used first
};

}  // namespace bulkhead::builtins

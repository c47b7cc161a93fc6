#include "tracked_files.hpp"

namespace bulkhead::builtins {
namespace {

constexpr std::size_t most_open_files = 128;

}  // namespace

TrackedFile* TrackedFiles::find(const FileKey& key) {
  const auto found = files_.find(key);
  return found != files_.end() ? &found->second : nullptr;
}

TrackedFile& TrackedFiles::restore(const FileKey& key, Bookmark bookmark) {
  tasks_[key.task].last_number = std::max(tasks_[key.task].last_number, key.number);
  return files_.emplace(key, TrackedFile{key, std::move(bookmark)}).first->second;
}

std::size_t TrackedFiles::task_for(const std::string& name) const {
  return (Fingerprint::Sample::of(name).checksum * 0x9e3779b97f4a7c15 >> 32) % tasks_.size();
}

void TrackedFiles::share_out() {
  std::vector<TrackedFile*> misplaced;
  for (auto& [key, file] : files_) {
    if (key.task != task_for(file.bookmark.name)) misplaced.push_back(&file);
  }
  for (TrackedFile* file : misplaced) {
    TrackedFile& moved = add(file->bookmark);
    moved.is_wanted = file->is_wanted;
    moved.verified = file->verified;
    erase(*file);
  }
}

TrackedFile& TrackedFiles::add(Bookmark bookmark) {
  FileKey key{task_for(bookmark.name)};
  key.number = tasks_[key.task].last_number + 1;
  note_change(key);
  return restore(key, std::move(bookmark));
}

void TrackedFiles::erase(TrackedFile& file) {
  const FileKey key = file.key;
  close(file);
  note_change(key);
  files_.erase(key);
}

void TrackedFiles::mark_missing(TrackedFile& file, std::int64_t now) {
  close(file);
  file.verified.reset();
  file.is_deleted = false;
  file.bookmark.missing_since = now;
  note_change(file.key);
}

void TrackedFiles::keep_open(TrackedFile& file, std::shared_ptr<File> open_file) {
  close(file);
  file.open_file = std::move(open_file);
  open_.push_front(&file);
  if (open_.size() <= most_open_files) return;
  // What is deleted could not be opened again.
  const auto unused = std::find_if(open_.rbegin(), open_.rend(),
                                   [](const TrackedFile* other) { return !other->is_deleted; });
  if (unused != open_.rend()) close(**unused);
}

void TrackedFiles::close(TrackedFile& file) {
  if (std::exchange(file.open_file, nullptr)) open_.remove(&file);
}

void TrackedFiles::enqueue(TrackedFile& file, Place place) {
  std::deque<Bookmarks::Key>& queue = tasks_[file.key.task].queue;
  if (place == Place::front) {
    queue.push_front(file.key.number);
  } else if (!file.is_queued) {
    queue.push_back(file.key.number);
  }
  file.is_queued = true;
}

TrackedFile* TrackedFiles::dequeue(std::size_t task,
                                   const std::function<bool(const TrackedFile&)>& must_wait) {
  std::deque<Bookmarks::Key>& queue = tasks_[task].queue;
  for (auto at = queue.begin(); at != queue.end();) {
    TrackedFile* file = find({task, *at});
    if (file != nullptr && file->is_queued && must_wait(*file)) {
      ++at;
      continue;
    }
    at = queue.erase(at);
    if (file != nullptr && std::exchange(file->is_queued, false)) return file;
  }
  return nullptr;
}

}  // namespace bulkhead::builtins

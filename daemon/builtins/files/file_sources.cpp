#include "file_sources.hpp"

namespace bulkhead::builtins {

SourceStatus FileSources::status_of(const TrackedFile& file) const {
  if (file.is_queued) return SourceStatus::reading;
  const Bookmark& bookmark = file.bookmark;
  const bool may_grow = follows_ && !file.has_ended && !file.is_missing() && !bookmark.is_copy &&
                        !bookmark.is_retired;
  return may_grow ? SourceStatus::caught_up : SourceStatus::finished;
}

void FileSources::note_scan(std::uint64_t scan, TrackedFiles& tracked) {
  if (std::exchange(scan_, scan) == scan) return;
  for (auto& [name, source] : sources_) source.files.clear();
  const std::size_t task = context_.task_index();
  const auto end = tracked.all().lower_bound({task + 1});
  for (auto at = tracked.all().lower_bound({task}); at != end; ++at) {
    const TrackedFile& file = at->second;
    if (const SourceStatus status = status_of(file); status != SourceStatus::finished)
      sources_[file.bookmark.name].files[file.key.number] = status;
  }
  for (auto& [name, source] : sources_) publish(name, source);
  std::erase_if(sources_, [](const auto& entry) { return entry.second.files.empty(); });
  statuses_.set(nullptr, SourceStatus::finished);
}

void FileSources::note(const TrackedFile& file) {
  Source& source = sources_[file.bookmark.name];
  if (const SourceStatus status = status_of(file); status == SourceStatus::finished) {
    source.files.erase(file.key.number);
  } else {
    source.files[file.key.number] = status;
  }
  publish(file.bookmark.name, source);
}

void FileSources::publish(const std::string& name, Source& source) {
  SourceStatus status = SourceStatus::finished;
  for (const auto& [number, of_file] : source.files) {
    if (status != SourceStatus::reading) status = of_file;
  }
  const SourceStatus before = std::exchange(source.status, status);
  if (before == status) return;
  if (before == SourceStatus::reading) --reading_;
  if (status == SourceStatus::reading) ++reading_;
  if (source.handle == nullptr) source.handle = context_.source(name);
  statuses_.set(source.handle, status);
}

bool FileSources::is_ahead(const TrackedFile& file) const {
  const auto found = sources_.find(file.bookmark.name);
  return found != sources_.end() && found->second.handle != nullptr &&
         statuses_.is_ahead(found->second.handle);
}

}  // namespace bulkhead::builtins

// Reports the status of each file of a file-lines task to the worker, which keeps a watermark for
// each source. The files of one name, such as a log and its rotated copies, are one source.
#pragma once

#include "tracked_files.hpp"

namespace bulkhead::builtins {

/// It is for the task's own thread, under the tracker's lock.
class FileSources {
 public:
  FileSources(Context& context, bool follows)
      : context_(context), statuses_(context), follows_(follows) {}

  /// Notes all files of the task, unless it has done so since that scan.
  void note_scan(std::uint64_t scan, TrackedFiles& tracked);
  void note(const TrackedFile& file);
  [[nodiscard]] bool is_ahead(const TrackedFile& file) const;
  /// Whether some source has lines to read.
  [[nodiscard]] bool has_backlog() const { return reading_ > 0; }

 private:
  struct Source {
    const bh_source* handle = nullptr;
    std::map<Bookmarks::Key, SourceStatus> files;  ///< those that are not finished
    SourceStatus status = SourceStatus::finished;
  };

  [[nodiscard]] SourceStatus status_of(const TrackedFile& file) const;
  void publish(const std::string& name, Source& source);

  Context& context_;
  SourceStatuses statuses_;
  bool follows_;
  std::size_t reading_ = 0;  ///< sources with that status
  std::optional<std::uint64_t> scan_;
  std::map<std::string, Source> sources_;  ///< by name
};

}  // namespace bulkhead::builtins

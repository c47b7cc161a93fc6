#include "intake.hpp"

namespace bulkhead::builtins {
namespace {

/// A compressed file that has changed more recently is probably still being written.
constexpr std::chrono::seconds compression_pause{1};
/// A rotation by `copytruncate` has emptied the original within this time after its copy.
constexpr std::chrono::seconds truncation_pause{5};

/// An original's name is shorter than its copy's, so it is taken first.
void sort_originals_first(std::vector<FoundFile*>& files) {
  std::ranges::stable_sort(files, {}, [](const FoundFile* found) { return found->path.size(); });
}

/// For a copy such as stock-2.csv of stock.csv, which still has those lines. Unlike stock.csv.2 it
/// may well be another export with the same content.
bool is_numbered_twin(const FoundFile& copy, const FileText& text, const TrackedFile& original) {
  return copy.is_matched && !text.is_compressed() && !original.is_missing() &&
         !original.is_deleted && !copy.location.starts_with(original.bookmark.identity.location);
}

}  // namespace

void Intake::run() {
  std::vector<FoundFile*> unread;
  for (FoundFile& found : state_.found.all()) {
    const TrackedFile* known = found.tracked;
    const bool has_first_bytes = known != nullptr && known->bookmark.is_blank() &&
                                 found.status.stamp != known->bookmark.read_through;
    const bool is_being_compressed = state_.settings.follows && !state_.is_first &&
                                     has_compressed_name(found.path) &&
                                     state_.age_of(found.status.status_changed) < compression_pause;
    if (((known == nullptr && found.is_matched) || has_first_bytes) && !is_being_compressed)
      unread.push_back(&found);
  }
  sort_originals_first(unread);
  for (FoundFile* found : unread) {
    const std::string name =
        found->tracked != nullptr ? found->tracked->bookmark.name : found->path;
    take(*found, name);
    if (found->tracked != nullptr) state_.rotations[found->location].name = name;
  }
  take_files_between();
  report_skipped_targets();
}

void Intake::take(FoundFile& found, const std::string& name) {
  try {
    const bool is_open = found.tracked != nullptr && found.tracked->open_file;
    const std::shared_ptr<File> opened = is_open ? found.tracked->open_file : found.open();
    if (!opened) {
      state_.report.is_incomplete = true;
      return;
    }
    found.location = opened->location();
    FileText text(opened);
    take_text(found, name, text);
  } catch (const UndecodableBytes& form) {
    if (found.is_matched) {
      state_.report.undecodable.add(found.path + ' ' + form.what() +
                                    ", which file-lines cannot read");
      return;
    }
    state_.report.unread.add(name + " was rotated to " + found.location +
                             ", whose lines are not read, since it " + form.what());
    Bookmark& bookmark = track(found, name).bookmark;
    bookmark.is_copy = true;
    bookmark.read_through = found.status.stamp;
  } catch (const std::system_error& error) {
    state_.report.unreadable.add(error.what());
  }
}

void Intake::take_text(FoundFile& found, const std::string& name, FileText& text) {
  const Fingerprint first_bytes = text.fingerprint();
  const std::int64_t length = text.least_length();
  const Kinship kinship = first_bytes.length > 0 ? find_original(found, text) : Kinship::none;
  if (kinship == Kinship::too_early_to_tell) return;
  if (kinship == Kinship::unclear) {
    state_.report.is_incomplete = true;
    return;
  }
  const Fingerprint seen = kinship == Kinship::copy ? text.whole_fingerprint() : first_bytes;
  TrackedFile& file = track(found, name);
  Bookmark& bookmark = file.bookmark;
  bookmark.identity.fingerprint = seen;
  bookmark.identity.length = seen.length > 0 ? std::max(seen.length, length) : 0;
  bookmark.is_copy = kinship == Kinship::copy;
  if (bookmark.is_copy) bookmark.offset = bookmark.identity.length;
  if (bookmark.is_copy || bookmark.is_blank()) bookmark.read_through = found.status.stamp;
  file.note_growth(found.status.stamp);
  if (state_.settings.follows) state_.tracked.keep_open(file, text.file());
}

Intake::Kinship Intake::find_original(const FoundFile& found, FileText& text) {
  const std::vector<std::string> locations = originals_of(found.location);
  if (locations.empty()) return Kinship::none;
  if (!by_location_) {
    by_location_.emplace();
    for (const auto& [key, file] : state_.tracked.all())
      by_location_->emplace(file.bookmark.identity.location, &file);
  }
  for (const std::string& location : locations) {
    for (auto [entry, end] = by_location_->equal_range(location); entry != end; ++entry) {
      const Kinship kinship = compare_with(*entry->second, text);
      if (kinship == Kinship::copy && is_numbered_twin(found, text, *entry->second)) {
        if (state_.settings.follows &&
            state_.age_of(found.status.status_changed) < truncation_pause)
          return Kinship::too_early_to_tell;
        state_.report.repeated.add(found.path + " repeats lines of " + location +
                                   ", and is read too");
        return Kinship::none;
      }
      if (kinship == Kinship::copy && found.is_matched)
        state_.report.copies.add(found.path + " is a copy of " + location + ", and is not read");
      if (kinship != Kinship::none) return kinship;
    }
  }
  return Kinship::none;
}

Intake::Kinship Intake::compare_with(const TrackedFile& original, FileText& text) const {
  const Bookmark& bookmark = original.bookmark;
  const Identity& identity = bookmark.identity;
  if (!original.is_wanted || identity.fingerprint.length == 0) return Kinship::none;
  if (original.is_missing()) {
    // A file that is compressed elsewhere and then moved here comes after its original has gone.
    const bool is_copy = text.is_compressed() && identity.compare(text) == Identity::Copy::whole &&
                         !text.seek(bookmark.offset + 1);
    return is_copy ? Kinship::copy : Kinship::none;
  }
  const std::shared_ptr<File> opened = original.open();
  if (!opened) return Kinship::unclear;
  try {
    FileText other(opened);
    if (is_copy_of(text, other, !added_.contains(original.key))) return Kinship::copy;
    // It may have been truncated just now, after it was copied.
    FileText again(opened);
    return again.continues(identity.fingerprint) ? Kinship::none : Kinship::unclear;
  } catch (const UndecodableBytes&) {
    return Kinship::none;
  }
}

TrackedFile& Intake::track(FoundFile& found, const std::string& name) {
  if (found.tracked == nullptr) {
    found.tracked = &state_.tracked.add({name, {found.location, found.status.id}});
    if (by_location_) by_location_->emplace(found.location, found.tracked);
    added_.insert(found.tracked->key);
  }
  state_.tracked.note_change(found.tracked->key);
  return *found.tracked;
}

void Intake::take_files_between() {
  for (const auto& [location, rotation] : state_.rotations) {
    if (is_copied_unrotated(rotation.name)) continue;
    list_folder_of(location);
    std::vector<FoundFile*> between;
    for (FoundFile* found : state_.found.rotated_from(location)) {
      if (is_between(*found, location, rotation)) between.push_back(found);
    }
    if (between.empty()) continue;
    if (!are_in_place(rotation.name)) {
      state_.report.is_incomplete = true;
      continue;
    }
    sort_originals_first(between);
    for (FoundFile* found : between) take(*found, rotation.name);
  }
}

/// Copies on another node have new times, so its old rotated files would seem to have come since.
bool Intake::is_copied_unrotated(const std::string& name) const {
  if (!state_.is_first || state_.settings.saved_path.empty()) return false;
  const FoundFile* named = state_.found.at(name);
  if (named == nullptr || named->tracked == nullptr || added_.contains(named->tracked->key))
    return false;
  const Bookmark& bookmark = named->tracked->bookmark;
  // A log that held only a header may have been emptied, and have begun alike again.
  return bookmark.offset > bookmark.identity.fingerprint.first_line.size + 1;
}

/// A name such as app-2.log may be another log's, so it counts only once this log has got its like.
bool Intake::is_between(const FoundFile& found, const std::string& location,
                        const ScanState::Rotation& rotation) const {
  if (found.tracked != nullptr || found.is_matched ||
      found.status.stamp.modified < std::min(state_.settings.first_read, rotation.since))
    return false;
  return scheme_of(found.location) == rotation.scheme ||
         has_usual_rotation_suffix(found.location, location);
}

/// False if one of the log's files has moved since it was located. A file that seems to have come
/// in between may then be its copy, and the next scan finds that out.
bool Intake::are_in_place(const std::string& name) const {
  return std::ranges::all_of(state_.tracked.all(), [&](const auto& entry) {
    const TrackedFile& file = entry.second;
    if (file.bookmark.name != name || file.is_missing() || file.is_deleted) return true;
    const auto status = FileStatus::at(AT_FDCWD, file.bookmark.identity.location.c_str());
    return status && status->id == file.bookmark.identity.id;
  });
}

/// Nothing tells whether the link has pointed to those files, so they are not read.
void Intake::report_skipped_targets() {
  for (const FileKey& key : state_.relinked) {
    const TrackedFile* file = state_.tracked.find(key);
    if (file == nullptr) continue;
    const Bookmark& bookmark = file->bookmark;
    list_folder_of(bookmark.identity.location);
    const std::string scheme = scheme_of(bookmark.identity.location);
    for (const FoundFile& found : state_.found.all()) {
      if (found.tracked != nullptr || found.is_matched || scheme_of(found.location) != scheme ||
          found.status.stamp.modified <
              std::max(state_.settings.first_read, bookmark.identity.id.birth))
        continue;
      state_.report.unread.add(bookmark.name + " points to another file now; if it pointed to " +
                               found.location + " in between, the lines of that file are not read");
    }
  }
}

void Intake::list_folder_of(const std::string& location) {
  const std::string folder = std::filesystem::path(location).parent_path();
  if (!listed_.insert(folder).second) return;
  try {
    state_.found.add_folder(folder);
  } catch (const std::system_error&) {
    // A file can be read in a folder that may not be listed. If the file goes, that is reported.
    return;
  }
}

}  // namespace bulkhead::builtins

#include "file_reader.hpp"

namespace bulkhead::builtins {
namespace {

/// Each has a buffer. They are also looked at between scans, so that a new line does not wait.
constexpr std::size_t most_kept_open = 8;
/// Files that cover the same time are read by turns, and reopening a compressed one is costly.
constexpr std::size_t most_kept_open_in_event_time = 128;
constexpr int most_turns_in_a_call = 64;

}  // namespace

FileReader::FileReader(Context& context, ScanSettings settings, Bookmarks& bookmarks)
    : context_(context),
      bookmarks_(bookmarks),
      follows_(settings.follows),
      tracker_(FileTracker::join(context, std::move(settings), bookmarks)) {}

std::optional<Line> FileReader::read_on() {
  if (!std::exchange(has_begun_, true) && SourceStatuses(context_).is_used())
    sources_ = std::make_unique<FileSources>(context_, follows_);
  end_turn();
  if (watch_) watch_->take_notices();
  is_busy_ = true;
  for (int turns = 0;
       const std::optional<Turn> turn = tracker_->next_turn(context_, sources_.get()); ++turns) {
    if (auto line = take(*turn)) return line;
    if (turns == most_turns_in_a_call) return std::nullopt;
  }
  is_busy_ = false;
  std::vector<FileKey> recent;
  for (const OpenFile& file : open_) recent.push_back({context_.task_index(), file.lines.key});
  for (const FileKey& key : recent) {
    if (sources_ && tracker_->is_queued(key)) continue;
    const std::optional<Turn> turn = tracker_->extra_turn(key);
    if (auto line = turn ? take(*turn) : std::nullopt) return line;
    if (!turn)
      open_.remove_if(
          [&](const OpenFile& file) { return file.lines.key == key.number && file.text; });
  }
  if (!has_requested_snapshot_ && tracker_->has_unsaved(context_.task_index())) {
    bookmarks_.request_snapshot();
    has_requested_snapshot_ = true;
  }
  return std::nullopt;
}

void FileReader::sleep() {
  if (!watch_) watch_ = std::make_unique<FolderWatch>(context_);
  if (auto folders = tracker_->folders(); std::exchange(watched_, folders) != folders)
    watch_->watch(*folders);
  watch_->sleep();
}

/// The turn lasts until the next call of `read_on` if it has a line.
std::optional<Line> FileReader::take(const Turn& turn) {
  current_ = std::ranges::find(open_, turn.key.number,
                               [](const OpenFile& file) { return file.lines.key; });
  if (current_ == open_.end()) {
    if (!turn.file) return std::nullopt;
    if (open_.size() == (sources_ ? most_kept_open_in_event_time : most_kept_open))
      open_.pop_back();
    open_.push_front({{context_, turn.bookmark.name, turn.key.number}});
    current_ = open_.begin();
    current_->lines.reader.resume(turn.bookmark.offset, turn.bookmark.line);
  }
  std::optional<std::string_view> text;
  try {
    text = read(*current_, turn);
  } catch (const UndecodableBytes& damage) {
    context_.give_up("what follows line " + std::to_string(current_->lines.reader.line_number()) +
                     " of " + turn.bookmark.identity.location + ", which " + damage.what());
    current_->outcome = Outcome::ended;
  }
  if (!text) {
    end_turn();
    return std::nullopt;
  }
  if (watch_) watch_->note_line();
  open_.splice(open_.begin(), open_, current_);
  return Line{&current_->lines, *text};
}

std::optional<std::string_view> FileReader::read(OpenFile& file, const Turn& turn) {
  LineReader& reader = file.lines.reader;
  const std::optional<FileStatus::Stamp> read_through = std::exchange(file.read_through, {});
  file.outcome = Outcome::ended;
  if (!turn.file) return reader.rest();
  // Before the reading, so that it cannot stand for bytes that come later.
  const FileStatus::Stamp stamp = turn.file->status().stamp;
  if (!file.text || file.generation != turn.generation) {
    file.outcome = Outcome::changed;
    if (!open_text(file, turn)) return std::nullopt;
    // A copy ends before the position if the log was written to while it was made.
    if (!file.text->seek(static_cast<std::int64_t>(reader.bytes_read()))) {
      file.text.reset();
      return reach_end(file, turn, stamp);
    }
  } else if (stamp == read_through) {
    return reach_end(file, turn, stamp);
  }
  file.outcome = file.text->is_plain() ? Outcome::more : Outcome::more_at_once;
  while (reader.fill(*file.text)) {
    if (const auto text = reader.next()) return text;
  }
  if (!file.text->has_changed()) return reach_end(file, turn, stamp);
  file.outcome = Outcome::changed;
  return std::nullopt;
}

bool FileReader::open_text(OpenFile& file, const Turn& turn) {
  file.generation = turn.generation;
  file.text.reset();
  try {
    auto text = std::make_unique<FileText>(turn.file);
    if (text->continues(turn.bookmark.identity.fingerprint)) file.text = std::move(text);
  } catch (const UndecodableBytes&) {
    return false;
  }
  return file.text != nullptr;
}

std::optional<std::string_view> FileReader::reach_end(OpenFile& file, const Turn& turn,
                                                      const FileStatus::Stamp& stamp) {
  if (file.text && file.text->is_cut_off()) {
    if (turn.is_final) throw UndecodableBytes("is cut off");
    if (file.text->is_compressed() && !std::exchange(file.has_warned, true))
      context_.log().warn(turn.bookmark.identity.location +
                          " is cut off; waiting for the rest of it");
  }
  // Nobody adds to the last line of a compressed file.
  const bool is_whole = file.text && file.text->is_compressed() && !file.text->is_cut_off();
  file.read_through = stamp;
  file.outcome = turn.is_final || is_whole ? Outcome::ended : Outcome::caught_up;
  return file.outcome == Outcome::ended ? file.lines.reader.rest() : std::nullopt;
}

void FileReader::report(const OpenFile& file, Outcome outcome) {
  const LineReader& reader = file.lines.reader;
  FileTracker::Progress progress{outcome, file.generation,
                                 static_cast<std::int64_t>(reader.next_offset()),
                                 static_cast<std::int64_t>(reader.line_number())};
  if (file.text) progress.fingerprint = file.text->fingerprint();
  progress.read_through = file.read_through;
  tracker_->report({context_.task_index(), file.lines.key}, progress, sources_.get());
}

void FileReader::end_turn() {
  if (current_ == open_.end()) return;
  report(*current_, current_->outcome);
  if (current_->outcome == Outcome::changed) current_->text.reset();
  if (current_->outcome == Outcome::ended) open_.erase(current_);
  current_ = open_.end();
}

void FileReader::save_bookmarks(const FileTracker::OpenLines& open_lines) {
  if (current_ != open_.end()) report(*current_, Outcome::in_turn);
  tracker_->save(context_.task_index(), bookmarks_, open_lines);
  has_requested_snapshot_ = false;
}

}  // namespace bulkhead::builtins

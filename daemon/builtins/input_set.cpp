#include "input_set.hpp"

#include <fnmatch.h>
#include <glob.h>

#include <algorithm>
#include <cstring>

namespace bulkhead::builtins {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr auto scan_period = 100ms;
/// A writer goes on with the old file until it is told of the rotation.
constexpr auto rotation_grace = 5s;

std::unique_ptr<File> open_input(const std::string& path) {
  return std::make_unique<File>(path, O_RDONLY | O_NONBLOCK);
}

std::int64_t key_for(std::uint64_t inode) { return static_cast<std::int64_t>(inode); }

/// Null if there is no such file.
std::optional<struct stat> status_of(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return status;
}

}  // namespace

InputSet::InputSet(Context& context)
    : context_(context),
      path_(context.config().get<fs::path>("path")),
      follow_(context.config().get<bool>("follow")),
      bookmarks_(context.table<std::int64_t, Bookmark>("positions")),
      births_(context.table<std::int64_t, std::int64_t>("births", {.disposable = true})),
      reads_stream_(context.state<bool>("reads-stream", {.disposable = true})) {
  const auto written = context.config().get<std::string>("path");
  if (written.find_first_of("*?[") != std::string::npos && !status_of(path_)) {
    // Only what the user wrote is a pattern, and not the folder that it starts from.
    for (const char c : path_.substr(0, path_.size() - written.size())) {
      pattern_.append(std::strchr("*?[\\", c) != nullptr ? "\\" : "") += c;
    }
    pattern_ += written;
  } else if (context.task_index() > 0) {
    follow_ = false;
    return;
  }
  if (written == "-") {
    follow_ = false;
    adopt(std::make_unique<File>("stdin", context.standard_input(), nullptr), "stdin");
  } else if (follow_) {
    scan();
    find_rotated();
    if (matching_paths().empty())
      context.log().warn("there is no " + path_ + " yet; waiting for it");
  } else if (pattern_.empty()) {
    adopt(open_input(path_), path_);
  } else {
    for (const std::string& path : matching_paths()) waiting_.push_back(path);
    if (waiting_.empty()) throw Error("no file matches " + path_);
  }
  check_stream_can_resume();
}

void InputSet::check_stream_can_resume() {
  const bool is_stream = !files_.empty() && !files_.front().is_regular();
  if (is_stream && reads_stream_.get() && context_.resumption() == Resumption::interrupted &&
      context_.config().get<std::string>("topology.guarantee") == "exactly-once") {
    throw Error("exactly-once has to go back to its checkpoint, and a pipe cannot; read a file");
  }
  reads_stream_.set(is_stream);
}

std::vector<std::string> InputSet::matching_paths() const {
  if (pattern_.empty()) return status_of(path_) ? std::vector{path_} : std::vector<std::string>();
  glob_t found{};
  glob(pattern_.c_str(), GLOB_MARK, nullptr, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  std::erase_if(paths, [](const std::string& path) { return path.ends_with('/'); });
  return paths;
}

/// By inode, so that a file keeps its task when it is renamed.
bool InputSet::is_mine(std::uint64_t inode) const {
  return pattern_.empty() ||
         (inode * 0x9e3779b97f4a7c15 >> 32) * context_.task_count() >> 32 == context_.task_index();
}

InputFile& InputSet::adopt(std::unique_ptr<File> file, const std::string& name, bool from_start) {
  const Bookmark bookmark = bookmarks_.get(key_for(file->status().st_ino));
  const bool resumes = !from_start && !bookmark.path.empty();
  InputFile& added =
      files_.emplace_back(context_, std::move(file), name, resumes ? &bookmark : nullptr);
  reading_.push_back(&added);
  return added;
}

void InputSet::scan() {
  next_scan_ = Clock::now() + scan_period;
  std::map<std::uint64_t, InputFile*> unnamed;
  for (InputFile* file : reading_) unnamed[file->inode()] = file;
  std::set<std::uint64_t> named;
  std::string trouble;
  for (const std::string& path : matching_paths()) {
    const auto status = status_of(path);
    if (!status || !is_mine(status->st_ino) || !named.insert(status->st_ino).second) continue;
    if (const auto known = unnamed.extract(status->st_ino)) {
      known.mapped()->retire_at.reset();
      continue;
    }
    try {
      auto file = open_input(path);
      // Otherwise it was rotated just now, and the next scan will see.
      if (file->status().st_ino == status->st_ino) adopt(std::move(file), path);
    } catch (const std::system_error& error) {
      if (error.code() != std::errc::no_such_file_or_directory) trouble = error.what();
    }
  }
  context_.set_trouble(trouble);
  for (const auto& [inode, file] : unnamed) {
    if (!file->retire_at) file->retire_at = Clock::now() + rotation_grace;
  }
  // What is left of an old file comes before the new one.
  std::ranges::stable_partition(reading_,
                                [](const InputFile* file) { return file->retire_at.has_value(); });
}

/// Takes up the files that were renamed within their folders while nothing ran.
void InputSet::find_rotated() {
  std::map<std::uint64_t, Bookmark> lost;
  bookmarks_.for_each([&](std::int64_t inode, const Bookmark& bookmark) {
    const bool was_ours = pattern_.empty()
                              ? bookmark.path == path_
                              : fnmatch(pattern_.c_str(), bookmark.path.c_str(), FNM_PATHNAME) == 0;
    if (was_ours) lost[inode] = bookmark;
  });
  for (const InputFile& file : files_) lost.erase(file.inode());
  std::set<fs::path> folders;
  for (const auto& [inode, bookmark] : lost) folders.insert(fs::path(bookmark.path).parent_path());
  for (const fs::path& folder : folders) {
    std::error_code gone;
    for (const fs::path& path : fs::directory_iterator(folder, gone)) {
      const auto status = status_of(path);
      const auto old = status && S_ISREG(status->st_mode) ? lost.extract(status->st_ino)
                                                          : decltype(lost)::node_type();
      if (!old) continue;
      InputFile& file = adopt(open_input(path), old.mapped().path);
      reading_.pop_back();
      // A file that was empty has no first bytes to be known by.
      const bool is_same =
          !old.mapped().head.empty() ||
          (file.birth() == births_.get(key_for(file.inode())) &&
           path.filename().string().starts_with(fs::path(old.mapped().path).stem().string()));
      if (!file.fits_bookmark() || !is_same) {
        files_.pop_back();  // Another file has got its inode.
        continue;
      }
      file.retire_at = Clock::now() + rotation_grace;
      reading_.push_front(&file);
    }
  }
}

std::optional<InputSet::Line> InputSet::read_on() {
  current_ = nullptr;
  if (follow_ && Clock::now() >= next_scan_) scan();
  while (reading_.empty() && !waiting_.empty()) {
    auto file = open_input(waiting_.front());
    const struct stat status = file->status();
    if (is_mine(status.st_ino) && opened_.emplace(status.st_dev, status.st_ino).second)
      adopt(std::move(file), waiting_.front());
    waiting_.pop_front();
  }
  for (std::size_t turns = reading_.size(); turns > 0 && !reading_.empty();) {
    InputFile& file = *reading_.front();
    if (follow_ && file.was_truncated()) {
      const std::string name = file.bookmark(0, 0).path;
      context_.log().warn(name + " was truncated, and is read from its beginning");
      adopt(file.start_over(), name, true);
      if (const auto line = finish(file)) return line;
      continue;
    }
    const LineReader::Filled filled = file.fill();
    if (filled == LineReader::Filled::some) {
      if (file.retire_at) file.retire_at = Clock::now() + rotation_grace;
      const auto text = file.reader.next();
      if (!text) continue;
      if (!file.retire_at) std::rotate(reading_.begin(), reading_.begin() + 1, reading_.end());
      return Line{current_ = &file, *text};
    }
    if (filled == LineReader::Filled::end &&
        (!follow_ || (file.retire_at && Clock::now() >= *file.retire_at))) {
      file.obsolete = follow_;
      if (const auto line = finish(file)) return line;
      if (!follow_) return std::nullopt;
    } else {
      std::rotate(reading_.begin(), reading_.begin() + 1, reading_.end());
    }
    --turns;
  }
  return std::nullopt;
}

std::optional<InputSet::Line> InputSet::finish(InputFile& file) {
  std::erase(reading_, &file);
  file.close();
  const auto text = file.reader.rest();
  return text ? std::optional(Line{&file, *text}) : std::nullopt;
}

void InputSet::save_bookmarks(const Unsettled& unsettled) {
  // A truncated file comes before its successor, which has the same inode.
  for (const InputFile& file : files_) {
    const auto open = unsettled.find(&file);
    if (!file.is_regular()) continue;
    births_.set(key_for(file.inode()), file.birth());
    if (open != unsettled.end()) {
      bookmarks_.set(key_for(file.inode()), file.bookmark(open->second.first, open->second.second));
    } else if (file.obsolete) {
      bookmarks_.erase(key_for(file.inode()));
      births_.erase(key_for(file.inode()));
    } else {
      bookmarks_.set(key_for(file.inode()),
                     file.bookmark(file.reader.next_offset(), file.reader.line_number()));
    }
  }
  files_.remove_if(
      [&](const InputFile& file) { return file.is_closed() && !unsettled.contains(&file); });
}

}  // namespace bulkhead::builtins

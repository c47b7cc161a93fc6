// One file that file-lines reads, under whatever name it comes to have.
#pragma once

#include <bulkhead/bulkhead.hpp>

#include "line_reader.hpp"
#include "open_inputs.hpp"

namespace bulkhead::builtins {

/// How far a file has been dealt with. It is stored, by the file's inode.
struct Bookmark {
  std::string path;
  std::uint64_t offset = 0;
  std::uint64_t line = 0;
  std::string head;  ///< its first bytes, which tell it from a later file with that inode
};

class InputFile {
 public:
  using Clock = std::chrono::steady_clock;

  /// It goes on from the bookmark if that fits the file, and otherwise starts at the beginning.
  InputFile(Context& context, std::unique_ptr<File> file, const std::string& name,
            const Bookmark* bookmark);

  [[nodiscard]] const bh_source* source() const { return source_; }
  [[nodiscard]] std::uint64_t inode() const { return inode_; }
  [[nodiscard]] std::int64_t birth() const { return birth_; }
  [[nodiscard]] bool fits_bookmark() const { return fits_bookmark_; }
  [[nodiscard]] bool is_regular() const { return regular_; }
  [[nodiscard]] std::string place(std::uint64_t line) const;
  [[nodiscard]] Bookmark bookmark(std::uint64_t offset, std::uint64_t line) const {
    return {name_, offset, line, head_};
  }

  /// Whether what has been read is no longer what the file holds.
  [[nodiscard]] bool was_truncated() const;
  /// The same file, from its beginning. This one is closed.
  std::unique_ptr<File> start_over();
  LineReader::Filled fill();
  /// No more is read of it.
  void close();
  [[nodiscard]] bool is_closed() const { return file_ == nullptr; }

  LineReader reader;
  /// Set once no path of the spout leads to it any more, and put off while it grows.
  std::optional<Clock::time_point> retire_at;
  bool obsolete = false;  ///< nothing of it is worth a bookmark

 private:
  [[nodiscard]] std::string read_head(std::size_t size) const;

  std::unique_ptr<File> file_;
  std::string name_;
  const bh_source* source_;
  std::uint64_t inode_;
  std::int64_t birth_;
  bool regular_;
  bool fits_bookmark_ = false;
  std::string head_;
  OpenInput guard_;
};

}  // namespace bulkhead::builtins

template <>
struct bulkhead::Serializer<bulkhead::builtins::Bookmark> {
  using Stored = std::tuple<std::string, std::uint64_t, std::uint64_t, std::string>;
  static constexpr const char* name = "bookmark";
  static Stored save(const builtins::Bookmark& it) {
    return {it.path, it.offset, it.line, it.head};
  }
  static builtins::Bookmark load(const Stored& stored) {
    const auto& [path, offset, line, head] = stored;
    return {path, offset, line, head};
  }
};

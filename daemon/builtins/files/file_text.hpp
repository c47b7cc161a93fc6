// The decoded bytes of a regular file. Offsets count those, so a position in a log also holds in
// its compressed copy.
#pragma once

#include "decoder.hpp"
#include "file.hpp"

namespace bulkhead::builtins {

/// Checksums of the first and the last bytes of what has been seen of a text. It tells that text,
/// and any that goes on from it, from others. It holds none of the text, since it is stored.
struct Fingerprint {
  struct Sample {
    std::int64_t size = 0;
    std::int64_t checksum = 0;

    static Sample of(std::string_view bytes);
    [[nodiscard]] bool starts(std::string_view bytes) const {
      return of(bytes.substr(0, size)) == *this;
    }
    bool operator==(const Sample&) const = default;
  };

  std::int64_t length = 0;  ///< of what has been seen
  Sample first_line;        ///< or as much of it as is in the head
  Sample head;
  Sample tail;  ///< it ends at `length`; empty in what the first release stored
  std::optional<std::int64_t> checksum;  ///< of all that has been seen, unless a part was skipped

  /// Whether it knows more than a header, which other files may have too.
  [[nodiscard]] bool is_conclusive() const { return tail.size > 0 || head.size >= length; }
};

/// Any call may throw UndecodableBytes, or std::system_error.
class FileText final : public ByteSource {
 public:
  static constexpr std::size_t head_size = 1024;

  /// It stands at the end of the head.
  explicit FileText(std::shared_ptr<File> file);

  /// It gives nothing once the file `has_changed`.
  std::size_t read(std::span<char> out) override;
  /// False if the text is shorter. That takes time unless it `is_plain`.
  bool seek(std::int64_t offset);
  /// Whether it is that text, or goes on from it. It seeks.
  bool continues(const Fingerprint& seen);

  /// Whether the bytes between the samples are those too. It reads all of them, and seeks.
  bool has_whole_checksum(const Fingerprint& seen);

  /// Of the text up to where it stands.
  [[nodiscard]] Fingerprint fingerprint() const;
  /// Of the whole text. It seeks.
  [[nodiscard]] Fingerprint whole_fingerprint();
  /// How long the text is at least, as far as that is known without reading.
  [[nodiscard]] std::int64_t least_length() const;
  [[nodiscard]] std::string_view head() const { return head_; }
  [[nodiscard]] const std::shared_ptr<File>& file() const { return file_; }
  [[nodiscard]] bool is_plain() const { return !decoder_; }
  [[nodiscard]] bool is_compressed() const { return decoder_ && decoder_->is_compressed(); }
  [[nodiscard]] bool is_cut_off() const { return decoder_ && decoder_->is_cut_off(); }
  /// The file no longer holds what has been read of it.
  [[nodiscard]] bool has_changed() const { return raw_.has_changed(); }

 private:
  /// Reads the last bytes again with each next ones, so a truncation at any moment is noticed.
  class RawBytes final : public ByteSource {
   public:
    explicit RawBytes(const File& file) : file_(file) {}

    /// Offsets count from `start` in the file.
    void begin_at(std::int64_t start);
    bool seek(std::int64_t offset);
    std::size_t read(std::span<char> out) override;

    [[nodiscard]] std::int64_t start() const { return start_; }
    [[nodiscard]] const std::string& tail() const { return tail_; }
    [[nodiscard]] bool has_changed() const { return has_changed_; }

   private:
    const File& file_;
    std::int64_t start_ = 0;
    std::int64_t offset_ = 0;
    std::string head_;
    std::string tail_;
    bool has_changed_ = false;
  };

  void rewind_decoder();
  /// `bytes` stand at `offset` of the text.
  void extend_checksum(std::int64_t offset, std::string_view bytes);

  std::shared_ptr<File> file_;
  RawBytes raw_;
  std::unique_ptr<Decoder> decoder_;  ///< null for plain text
  std::int64_t offset_ = 0;
  std::string head_;
  std::string tail_;     ///< the bytes before `offset_`
  std::string pending_;  ///< decoded, and after `offset_`
  std::int64_t checksum_ = 0;
  std::int64_t checksummed_ = 0;  ///< how many bytes that covers
};

}  // namespace bulkhead::builtins

#include "decoder.hpp"

#include <iconv.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <system_error>
#include <utility>

namespace bulkhead::builtins {

/// Holds the input that a library has not taken yet.
class DecodingStage : public ByteSource {
 public:
  DecodingStage(ByteSource& source, std::string_view first_bytes)
      : source_(source), input_(first_bytes) {}
  DecodingStage(const DecodingStage&) = delete;
  DecodingStage& operator=(const DecodingStage&) = delete;

  std::size_t read(std::span<char> out) final {
    for (;;) {
      std::span<char> input = std::span(input_).subspan(taken_);
      const std::size_t count = decode(input, out);
      const std::size_t taken_before = std::exchange(taken_, input_.size() - input.size());
      if (count > 0) return count;
      if (taken_ == taken_before && !read_more()) return 0;
    }
  }

  [[nodiscard]] virtual bool is_cut_off() const { return taken_ < input_.size(); }

 private:
  static constexpr std::size_t block_size = 32 << 10;

  /// Moves `input` past what it takes, and returns how much it has written.
  virtual std::size_t decode(std::span<char>& input, std::span<char> out) = 0;

  bool read_more() {
    input_.erase(0, std::exchange(taken_, 0));
    const std::size_t kept = input_.size();
    input_.resize(kept + block_size);
    input_.resize(kept + source_.read(std::span(input_).subspan(kept)));
    return input_.size() > kept;
  }

  ByteSource& source_;
  std::string input_;
  std::size_t taken_ = 0;
};

namespace {

using namespace std::string_view_literals;

class Gunzip final : public DecodingStage {
 public:
  Gunzip(ByteSource& source, std::string_view first_bytes) : DecodingStage(source, first_bytes) {
    constexpr int with_gzip_header = 16;
    if (inflateInit2(&stream_, with_gzip_header + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  ~Gunzip() override { inflateEnd(&stream_); }

  [[nodiscard]] bool is_cut_off() const override { return !is_between_members_; }

 private:
  std::size_t decode(std::span<char>& input, std::span<char> out) override {
    if (is_between_members_) {
      // A tape or a block device pads a file with NULs.
      while (!input.empty() && input.front() == '\0') input = input.subspan(1);
      if (input.empty()) return 0;
      inflateReset(&stream_);
    }
    stream_.next_in = reinterpret_cast<Bytef*>(input.data());
    stream_.avail_in = input.size();
    stream_.next_out = reinterpret_cast<Bytef*>(out.data());
    stream_.avail_out = out.size();
    const int result = inflate(&stream_, Z_NO_FLUSH);
    is_between_members_ = result == Z_STREAM_END;
    input = input.last(stream_.avail_in);
    const std::size_t count = out.size() - stream_.avail_out;
    // What came before the damage is given first, and the next call meets the error again.
    if (result == Z_OK || result == Z_STREAM_END || result == Z_BUF_ERROR || count > 0)
      return count;
    throw UndecodableBytes(std::string("is a damaged gzip file (") +
                           (stream_.msg != nullptr ? stream_.msg : zError(result)) + ')');
  }

  z_stream stream_{};
  bool is_between_members_ = false;
};

class Utf16 final : public DecodingStage {
 public:
  Utf16(ByteSource& source, std::string_view first_bytes, const char* encoding)
      : DecodingStage(source, first_bytes), converter_(iconv_open("UTF-8", encoding)) {
    if (reinterpret_cast<std::intptr_t>(converter_) == -1)
      throw std::system_error(errno, std::generic_category(), "cannot convert UTF-16");
  }
  ~Utf16() override { iconv_close(converter_); }

 private:
  std::size_t decode(std::span<char>& input, std::span<char> out) override {
    if (input.empty()) return 0;
    char* from = input.data();
    std::size_t input_left = input.size();
    char* to = out.data();
    std::size_t room = out.size();
    const bool has_failed = iconv(converter_, &from, &input_left, &to, &room) == SIZE_MAX;
    input = input.last(input_left);
    if (!has_failed || errno != EILSEQ || room < out.size()) return out.size() - room;
    // Half of a surrogate pair has no form in UTF-8.
    constexpr std::string_view replacement_character = "\xEF\xBF\xBD";
    input = input.subspan(2);
    return replacement_character.copy(out.data(), out.size());
  }

  iconv_t converter_;
};

/// Whether every other byte is NUL, as in UTF-16 that has only Latin letters.
bool alternates_with_nuls(std::string_view bytes) {
  constexpr std::size_t enough = 16;
  if (bytes.size() < enough) return false;
  for (std::size_t i = 1; i < enough; ++i) {
    if ((bytes[i] == '\0') == (bytes[i - 1] == '\0')) return false;
  }
  return true;
}

/// Whether most line feeds are one half of a UTF-16 line feed, in either byte order.
bool has_wide_line_feeds(std::string_view bytes) {
  std::ptrdiff_t wide = 0;
  for (std::size_t i = 0; i + 1 < bytes.size(); i += 2)
    wide += bytes.substr(i, 2) == "\n\0"sv || bytes.substr(i, 2) == "\0\n"sv ? 1 : 0;
  return wide >= 2 && 3 * wide >= 2 * std::ranges::count(bytes, '\n');
}

void refuse_unknown_form(std::string_view bytes) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 8> signatures{{
      {"\xFD\x37zXZ\0"sv, "compressed with xz"},
      {"\x28\xB5\x2F\xFD", "compressed with zstd"},
      {"\x04\x22\x4D\x18", "compressed with lz4"},
      {"\x1F\x9D", "compressed with compress"},
      {"PK\x03\x04", "a zip archive"},
      {"7z\xBC\xAF\x27\x1C", "a 7z archive"},
      {"\xFF\xFE\0\0"sv, "UTF-32"},
      {"\0\0\xFE\xFF"sv, "UTF-32"},
  }};
  const auto has_at = [&](std::size_t offset, std::string_view signature) {
    return bytes.substr(std::min(offset, bytes.size())).starts_with(signature);
  };
  std::string_view form;
  for (const auto& [signature, name] : signatures) {
    if (has_at(0, signature)) form = name;
  }
  if (has_at(0, "BZh") && has_at(4, "1AY&SY")) form = "compressed with bzip2";
  if (has_at(257, "ustar\0"sv) || has_at(257, "ustar  \0"sv)) form = "a tar archive";
  const bool is_marked = has_at(0, "\xFF\xFE") || has_at(0, "\xFE\xFF") || has_at(0, "\x1F\x8B");
  if (form.empty() && !is_marked && (alternates_with_nuls(bytes) || has_wide_line_feeds(bytes)))
    form = "UTF-16 without a byte order mark";
  if (!form.empty()) throw UndecodableBytes("is " + std::string(form));
}

}  // namespace

Decoder::Decoder(ByteSource& raw, LeadingNuls nuls) : last_(&raw), nuls_(nuls) {}

Decoder::~Decoder() = default;

std::size_t Decoder::read(std::span<char> out) {
  while (!has_decided_) {
    std::string_view bytes(out.data(), last_->read(out));
    if (bytes.empty()) return 0;
    refuse_unknown_form(bytes);
    if (bytes.starts_with("\x1F\x8B") && !gunzip_ && skipped_ == 0) {
      gunzip_ = std::make_unique<Gunzip>(*last_, bytes);
      last_ = gunzip_.get();
    } else if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
      utf16_ = std::make_unique<Utf16>(*last_, bytes, bytes[0] == '\xFF' ? "UTF-16LE" : "UTF-16BE");
      last_ = utf16_.get();
      has_decided_ = true;
    } else {
      const std::size_t nuls =
          nuls_ == LeadingNuls::skip ? std::min(bytes.find_first_not_of('\0'), bytes.size()) : 0;
      skipped_ += nuls;
      bytes.remove_prefix(nuls);
      if (bytes.empty()) continue;
      has_decided_ = true;
      std::memmove(out.data(), bytes.data(), bytes.size());
      return bytes.size();
    }
  }
  return last_->read(out);
}

bool Decoder::is_cut_off() const {
  return (gunzip_ && gunzip_->is_cut_off()) || (utf16_ && utf16_->is_cut_off());
}

}  // namespace bulkhead::builtins

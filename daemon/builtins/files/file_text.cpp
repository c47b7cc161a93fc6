#include "file_text.hpp"

#include <sys/uio.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <utility>

namespace bulkhead::builtins {
namespace {

constexpr std::size_t tail_size = 256;
constexpr std::int64_t nowhere = -1;
constexpr std::size_t decoded_block_size = 32 << 10;

void extend_tail(std::string& tail, std::string_view bytes) {
  tail += bytes.substr(bytes.size() - std::min(bytes.size(), tail_size));
  tail.erase(0, tail.size() - std::min(tail.size(), tail_size));
}

/// `bytes` stand at `offset` of the text.
void extend_head(std::string& head, std::int64_t offset, std::string_view bytes) {
  const auto known = static_cast<std::int64_t>(head.size());
  if (offset <= known && known - offset < std::ssize(bytes))
    head += bytes.substr(known - offset, FileText::head_size - head.size());
}

}  // namespace

Fingerprint::Sample Fingerprint::Sample::of(std::string_view bytes) {
  return {std::ssize(bytes), static_cast<std::int64_t>(crc32_z(
                                 0, reinterpret_cast<const Bytef*>(bytes.begin()), bytes.size()))};
}

void FileText::RawBytes::begin_at(std::int64_t start) {
  start_ = start;
  offset_ = 0;
  head_.clear();
  tail_.clear();
}

bool FileText::RawBytes::seek(std::int64_t offset) {
  if (head_.empty()) head_ = file_.read_at(start_, head_size);
  const std::size_t size = std::min<std::size_t>(offset, tail_size);
  offset_ = offset;
  tail_ = file_.read_at(start_ + offset - static_cast<std::int64_t>(size), size);
  return tail_.size() == size;
}

std::size_t FileText::RawBytes::read(std::span<char> out) {
  if (has_changed_) return 0;
  std::array<char, tail_size> again{};
  const std::array<iovec, 2> parts{{{again.data(), tail_.size()}, {out.data(), out.size()}}};
  const ssize_t total =
      preadv(file_.descriptor(), parts.data(), parts.size(), start_ + offset_ - std::ssize(tail_));
  if (total < 0) file_.fail("cannot read");
  const std::int64_t count = total - std::ssize(tail_);
  has_changed_ = count < 0 || std::string_view(again.data(), tail_.size()) != tail_ ||
                 (count > 0 && !head_.empty() && file_.read_at(start_, head_.size()) != head_);
  if (has_changed_) return 0;
  const std::string_view bytes(out.data(), count);
  extend_head(head_, offset_, bytes);
  extend_tail(tail_, bytes);
  offset_ += count;
  return count;
}

FileText::FileText(std::shared_ptr<File> file) : file_(std::move(file)), raw_(*file_) {
  raw_.begin_at(std::max<off_t>(0, lseek(file_->descriptor(), 0, SEEK_DATA)));
  rewind_decoder();
  std::array<char, head_size> first{};
  const std::string_view bytes(first.data(), decoder_->read(first));
  if (decoder_->is_plain()) {
    const auto hole = static_cast<std::int64_t>(decoder_->skipped());
    decoder_.reset();
    head_ = hole > 0 ? file_->read_at(raw_.start() + hole, head_size) : bytes;
    if (hole > 0) raw_.begin_at(raw_.start() + hole);
    if (hole > 0) raw_.seek(std::ssize(head_));
    offset_ = std::ssize(head_);
    extend_tail(tail_, head_);
    extend_checksum(0, head_);
  } else {
    pending_ = bytes;
    seek(head_size);
  }
}

void FileText::rewind_decoder() {
  raw_.begin_at(raw_.start());
  decoder_ = std::make_unique<Decoder>(raw_, Decoder::LeadingNuls::skip);
  offset_ = 0;
  tail_.clear();
  pending_.clear();
}

void FileText::extend_checksum(std::int64_t offset, std::string_view bytes) {
  if (offset > checksummed_ || offset + std::ssize(bytes) <= checksummed_) return;
  bytes.remove_prefix(checksummed_ - offset);
  checksum_ = static_cast<std::int64_t>(
      crc32_z(checksum_, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
  checksummed_ += std::ssize(bytes);
}

std::size_t FileText::read(std::span<char> out) {
  std::size_t count = 0;
  if (is_plain()) {
    count = raw_.read(out);
  } else {
    if (pending_.empty()) {
      std::string block(decoded_block_size, '\0');
      block.resize(decoder_->read(block));
      pending_ = std::move(block);
    }
    count = pending_.copy(out.data(), out.size());
    pending_.erase(0, count);
  }
  extend_head(head_, offset_, {out.data(), count});
  extend_tail(tail_, {out.data(), count});
  extend_checksum(offset_, {out.data(), count});
  offset_ += static_cast<std::int64_t>(count);
  return count;
}

bool FileText::seek(std::int64_t offset) {
  if (offset == offset_) return true;
  if (is_plain()) {
    const bool is_there = raw_.seek(offset);
    offset_ = is_there ? offset : nowhere;
    tail_ = raw_.tail();
    return is_there;
  }
  if (offset < offset_) rewind_decoder();
  std::string skipped(decoded_block_size, '\0');
  while (offset_ < offset) {
    if (read(std::span(skipped).first(std::min(offset - offset_, std::ssize(skipped)))) == 0)
      return false;
  }
  return true;
}

bool FileText::continues(const Fingerprint& seen) {
  if (!seen.head.starts(head_) || !seek(seen.length) ||
      (seen.tail.size > 0 && Fingerprint::Sample::of(tail_) != seen.tail))
    return false;
  if (seen.checksum && seen.length > checksummed_) {
    checksum_ = *seen.checksum;
    checksummed_ = seen.length;
  }
  return true;
}

bool FileText::has_whole_checksum(const Fingerprint& seen) {
  if (!seen.checksum) return true;
  checksum_ = 0;
  checksummed_ = 0;
  seek(0);
  std::string block(decoded_block_size, '\0');
  while (offset_ < seen.length) {
    if (read(std::span(block).first(std::min(seen.length - offset_, std::ssize(block)))) == 0)
      return false;
  }
  return checksum_ == seen.checksum;
}

Fingerprint FileText::fingerprint() const {
  using Sample = Fingerprint::Sample;
  const std::string_view head = std::string_view(head_).substr(0, offset_);
  return {offset_, Sample::of(head.substr(0, head.find('\n'))), Sample::of(head), Sample::of(tail_),
          checksummed_ == offset_ ? std::optional(checksum_) : std::nullopt};
}

Fingerprint FileText::whole_fingerprint() {
  seek(is_plain() ? least_length() : INT64_MAX);
  return fingerprint();
}

std::int64_t FileText::least_length() const {
  return is_plain() ? std::max(std::ssize(head_), file_->status().stamp.size - raw_.start())
                    : offset_;
}

}  // namespace bulkhead::builtins

#include "line_reader.hpp"

#include <algorithm>
#include <utility>

namespace bulkhead::builtins {
namespace {

constexpr std::size_t block_size = 64 << 10;
/// The first read has to show a decoder enough to know the form.
constexpr std::size_t least_room = 512;
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

}  // namespace

std::optional<std::string_view> LineReader::next() {
  const std::string_view all(block_.data(), end_);
  for (auto stop = all.find('\n', searched_); stop != std::string_view::npos;
       stop = all.find('\n', searched_)) {
    std::string_view line = all.substr(start_, stop - start_);
    if (line.ends_with('\r')) line.remove_suffix(1);
    line_offset_ = block_offset_ + start_;
    start_ = searched_ = stop + 1;
    if (const auto accepted = accept(line)) return accepted;
  }
  searched_ = end_;
  return std::nullopt;
}

std::optional<std::string_view> LineReader::rest() {
  const std::string_view line(block_.data() + start_, end_ - start_);
  line_offset_ = block_offset_ + start_;
  start_ = searched_ = end_;
  return line.empty() && !skipping_ ? std::nullopt : accept(line);
}

std::optional<std::string_view> LineReader::accept(std::string_view line) {
  ++line_number_;
  if (std::exchange(skipping_, false)) return std::nullopt;
  if (line.size() <= longest_) return line;
  too_long_(line_number_);
  return std::nullopt;
}

bool LineReader::fill(ByteSource& source) {
  // One byte more may be the CR of the line's end.
  if (!skipping_ && end_ - start_ > longest_ + 1) {
    skipped_from_ = next_offset();
    skipping_ = true;
    too_long_(line_number_ + 1);
  }
  if (skipping_) start_ = end_;
  if (block_.size() - end_ < least_room) {
    const std::size_t kept = end_ - start_;
    std::vector<char> fresh(std::max(block_size, 2 * kept));
    std::copy_n(block_.data() + start_, kept, fresh.data());
    block_ = std::move(fresh);
    block_offset_ += std::exchange(start_, 0);
    searched_ = end_ = kept;
  }
  const std::size_t count = source.read(std::span(block_).subspan(end_));
  end_ += count;
  if (next_offset() == 0 && !skipping_ &&
      std::string_view(block_.data(), end_).starts_with(byte_order_mark)) {
    start_ = byte_order_mark.size();
    searched_ = start_;
  }
  return count > 0;
}

}  // namespace bulkhead::builtins

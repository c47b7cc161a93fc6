#include "daemon/engine/transport/row_writer.hpp"

namespace bulkhead::engine {
namespace {

/// Rows of up to that many fields have a loop of their own, in which the copy is unrolled.
constexpr std::size_t most_unrolled_fields = 6;

/// As `copy_values`, for a row of at least one value, whose texts follow its values already.
[[gnu::always_inline]] inline void copy_row(const bh_value* values, std::size_t fields,
                                            std::size_t size, std::byte* place) {
  constexpr std::size_t step = sizeof(bh_value);
  const auto* start = reinterpret_cast<const std::byte*>(values);
  // This covers short texts with no branch. If it overlaps the values, they are written again.
  std::memcpy(place + size - step, start + size - step, step);
  for (std::size_t at = fields * step; at + step < size; at += step) {
    Channel::prefetch_for_write(place + at);
    std::memcpy(place + at, start + at, step);
  }
  const std::int64_t distance =
      reinterpret_cast<std::intptr_t>(place) - reinterpret_cast<std::intptr_t>(start);
  auto* copies = reinterpret_cast<bh_value*>(place);
#pragma GCC unroll 8
  for (std::size_t i = 0; i < fields; ++i) {
    if (i % 4 == 1) Channel::prefetch_for_write(place + i * step);
    std::memcpy(copies + i, values + i, step);
    if (values[i].type >= BH_STRING) copies[i].as.integer = values[i].as.integer + distance;
  }
}

/// `Fields` is 0 for any number.
template <std::size_t Fields, bool IsStamping>
[[gnu::flatten]] RowIndexes write_rows(const RowWriter& writer, RowIndexes indexes,
                                       Channel& channel) {
  const bh_row* const rows = writer.rows;
  const std::size_t fields = Fields != 0 ? Fields : writer.fields;
  IdSource& ids = writer.ids;
  std::byte* place = channel.room().data();
  std::byte* const end = place + channel.room().size();
  auto index = indexes.begin();
  for (; index != indexes.end(); ++index) {
    const bh_row& row = rows[*index];
    const bh_value* const values = row.values;
    const std::size_t row_size = row.size;
    const Links links = origin_of(row).links();
    const std::size_t size = RowWriter::frame_size(row, IsStamping);
    if (std::cmp_greater(size, end - place)) [[unlikely]]
      break;
    Channel::prefetch_for_write(place);
    std::byte* copy = Frame::begin(place, size, links, IsStamping ? Frame::stamp_flag : 0, ids);
    if (fields > 0) copy_row(values, fields, row_size, copy);
    if (IsStamping) new (copy + row_size) Stamp(stamp_of(row));
    place += size;
  }
  channel.reserve(place - channel.room().data());
  return {index, indexes.end()};
}

template <bool IsStamping, std::size_t... Fields>
constexpr auto loops_for(std::index_sequence<Fields...> /*fields*/) {
  return std::array{write_rows<Fields, IsStamping>...};
}

}  // namespace

RowIndexes RowWriter::write(RowIndexes indexes, Channel& channel) const {
  using Counts = std::make_index_sequence<most_unrolled_fields + 1>;
  static constexpr std::array loops{loops_for<false>(Counts()), loops_for<true>(Counts())};
  return loops[is_stamping ? 1 : 0][fields <= most_unrolled_fields ? fields : 0](*this, indexes,
                                                                                 channel);
}

}  // namespace bulkhead::engine

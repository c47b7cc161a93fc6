#include "daemon/engine/transport/row_partitioner.hpp"

namespace bulkhead::engine {
namespace {

/// As `hash_key`, for a key of one value in a row.
[[gnu::always_inline]] inline std::uint64_t hash_in_row(const bh_value& key) {
  if (key.type == BH_STRING) return mix(hash_text(key_hash_seed, key, true), 0);
  if (key.type == BH_INTEGER) return hash_short_key(BH_INTEGER, key.as.integer);
  constexpr std::size_t position = 0;
  return hash_key(&key, {&position, 1});
}

}  // namespace

void RowPartitioner::partition(Route& route, std::span<const bh_row> rows) {
  const std::size_t count = route.targets.size();
  if (ends_.size() < count) {
    indexes_.resize(count);
    ends_.resize(count);
  }
  for (std::size_t i = 0; i < count; ++i) ends_[i] = indexes_[i].data();
  const auto assign_each = [&](auto target_of) {
    std::uint8_t index = 0;
    if (count > sizeof(std::uint64_t)) {
      for (const bh_row& row : rows) *ends_[target_of(row)]++ = index++;
      return;
    }
    // With few targets, each load of an end would wait for the last store. So their numbers of rows
    // are the bytes of one word.
    std::uint64_t sizes = 0;
    auto* const indexes = indexes_.data();
    for (const bh_row& row : rows) {
      const std::size_t target = target_of(row);
      indexes[target][static_cast<std::uint8_t>(sizes >> 8 * target)] = index++;
      sizes += std::uint64_t{1} << 8 * target;
    }
    for (std::size_t i = 0; i < count; ++i) ends_[i] += static_cast<std::uint8_t>(sizes >> 8 * i);
  };
  if (route.grouping != config::Grouping::fields) {
    assign_each([&](const bh_row& /*row*/) { return route.turn = route.next_turn({}); });
  } else if (route.key.size() == 1) {
    assign_each([count, position = route.key[0]](const bh_row& row) {
      return task_for(hash_in_row(row.values[position]), count);
    });
  } else {
    assign_each(
        [&](const bh_row& row) { return task_for(hash_key(row.values, route.key), count); });
  }
}

}  // namespace bulkhead::engine

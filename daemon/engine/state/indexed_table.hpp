// What the memory backend's sorted tables and timers share. Their entries lie in a MemoryTable,
// under the grouping's key and one more value, so a look-up is one probe and a snapshot needs
// nothing new. A subclass keeps the order, in an index that is not saved.
#pragma once

#include <numeric>

#include "daemon/engine/state/memory_table.hpp"

namespace bulkhead::engine {

template <class Interface>
class IndexedTable : public Interface, private MemoryTable::Index {
 public:
  explicit IndexedTable(const TableSpec& spec)
      : current_(*spec.key),
        whole_key_(spec.key_shape->field_count + 1),
        positions_(whole_key_.size()),
        shape_{sizeof(bh_stream), static_cast<std::uint32_t>(whole_key_.size())},
        table_({BH_KEYED_STATE, &selected_, &shape_, spec.ledger}, this) {
    std::iota(positions_.begin(), positions_.end(), 0);
    input_.tuple.values = whole_key_.data();
    input_.key_fields = positions_;
  }

  [[nodiscard]] std::size_t size() const final { return table_.size(); }
  void set_time_to_live(TimeToLive time_to_live) final { table_.set_time_to_live(time_to_live); }
  bool sweep() final { return table_.sweep(); }
  std::shared_ptr<StateSnapshot> snapshot(bool full) final { return table_.snapshot(full); }
  void reserve(std::size_t keys) final { table_.reserve(keys); }
  void restore(Values key, std::uint64_t hash, const bh_value* value, std::uint64_t expires) final {
    table_.restore(key, hash, value, expires);
  }

 protected:
  /// How many fields the grouping has.
  [[nodiscard]] std::size_t key_size() const { return whole_key_.size() - 1; }
  /// Of the grouping's part of a whole key.
  [[nodiscard]] std::uint64_t group_hash(Values whole_key) const {
    return hash_key(whole_key.data(), std::span(positions_).first(key_size()));
  }

  /// The current key with the subkey behind it. It is valid until the next of these calls.
  Values with_current_key(const bh_value& subkey) {
    current_.require();
    const InputTuple& input = current_.input();
    for (std::size_t i = 0; i < key_size(); ++i)
      whole_key_[i] = input.tuple.values[input.key_fields[i]];
    whole_key_.back() = subkey;
    return whole_key_;
  }

  /// The table, for one call on that entry.
  MemoryTable& at(Values whole_key) {
    input_.tuple.values = whole_key.data();
    selected_.set(input_);
    return table_;
  }

 private:
  const CurrentKey& current_;
  std::vector<bh_value> whole_key_;
  std::vector<std::size_t> positions_;
  bh_stream shape_;
  InputTuple input_;
  CurrentKey selected_;
  MemoryTable table_;
};

}  // namespace bulkhead::engine

// The memory backend's hash table, with linear probing, which knows what has changed since its
// last snapshot. Task state is such a table with one empty key.
#pragma once

#include <optional>

#include "daemon/engine/state/memory_snapshot.hpp"

namespace bulkhead::engine {

class MemoryTable final : public StateTable {
 public:
  /// Keeps an order of the keys. A key's values stay where they are from `add` until `remove`.
  class Index {
   public:
    virtual ~Index() = default;

    virtual void add(Values key) = 0;
    virtual void remove(Values key) = 0;
  };

  explicit MemoryTable(const TableSpec& spec, Index* index = nullptr);
  MemoryTable(const MemoryTable&) = delete;
  MemoryTable& operator=(const MemoryTable&) = delete;
  ~MemoryTable() override;

  void select(const bh_value& key) override;
  const bh_value* get() override;
  void set(const bh_value& value) override;
  void erase() override;
  void for_each(const Visitor& visit) override;

  [[nodiscard]] std::size_t size() const override { return size_; }
  void set_time_to_live(TimeToLive time_to_live) override { time_to_live_ = time_to_live; }
  bool sweep() override;
  std::shared_ptr<StateSnapshot> snapshot(bool full) override;
  /// Without room, keys that come in the order of their hashes would pile up.
  void reserve(std::size_t keys) override;
  void restore(Values key, std::uint64_t hash, const bh_value* value,
               std::uint64_t expires) override;

 private:
  using Entry = MemoryEntry;
  using Page = MemorySnapshot::Page;

  [[nodiscard]] std::size_t mask() const { return entries_.size() - 1; }
  [[nodiscard]] std::size_t next(std::size_t at) const { return (at + 1) & mask(); }
  [[nodiscard]] bool has_expired(const Entry& entry) const {
    return time_to_live_.has_passed(entry.expires, ledger_);
  }
  [[nodiscard]] Values key_of(const Entry& entry) const { return {entry.key.data(), key_size_}; }
  [[nodiscard]] std::size_t bytes_of(const Entry& entry) const;

  /// The current key's slot, or the free one where it belongs.
  std::size_t locate();
  /// Whether the last snapshot is still being read.
  bool is_being_read();
  /// Every change to a slot happens while the result of this exists.
  MemorySnapshot::PageLock protect(std::size_t slot);
  void note_change(std::size_t slot);
  [[gnu::noinline]] void replace(std::size_t slot, const bh_value& value, std::uint64_t expires);
  [[gnu::noinline]] void insert(std::size_t slot, const bh_value& value, std::uint64_t expires);
  void fill(Entry& entry, OwnedValues key, std::uint64_t hash, OwnedValue value);
  void assign(Entry& entry, OwnedValue value);
  void log_erasure(const Entry& entry);
  Entry take(std::size_t slot);
  void remove(std::size_t hole);
  void rehash(std::size_t capacity);

  InputTuple selected_;
  CurrentKey own_key_;  ///< for task state and tables
  std::uint32_t scope_;
  const CurrentKey& key_;
  const bh_stream* shape_;
  std::size_t key_size_;
  StateLedger& ledger_;
  TimeToLive time_to_live_;
  Index* index_;

  std::vector<Entry> entries_{4};
  std::size_t size_ = 0;
  std::optional<std::uint64_t> located_for_;  ///< a version of the current key
  std::size_t located_ = 0;
  std::uint64_t hash_ = 0;
  std::vector<bh_value> gathered_;
  int walks_ = 0;
  std::size_t swept_ = 0;

  std::uint32_t epoch_ = 1;
  std::vector<Page> changed_pages_{Page::done};  ///< `unread` where an entry has this epoch
  OperationLog erasures_;
  std::shared_ptr<MemorySnapshot> snapshot_;
};

}  // namespace bulkhead::engine

// The memory backend's timers. A hash index finds one by its key, time and tag.
#pragma once

#include "daemon/engine/state/entry_store.hpp"
#include "daemon/engine/state/hash_index.hpp"
#include "daemon/engine/state/timer_queue.hpp"

namespace bulkhead::engine {

class MemoryTimerTable final : public TimerTable {
 public:
  explicit MemoryTimerTable(const TableSpec& spec);

  void set(std::int64_t time, std::int64_t tag) override;
  void cancel(std::int64_t time, std::int64_t tag) override;
  std::int64_t first_time() override {
    return queue_.empty() ? BH_END_OF_TIME : queue_.first_time();
  }
  Timer take_first() override;
  KeyHashes announce_first(std::size_t count) override;

  [[nodiscard]] std::size_t size() const override { return entries_.size(); }
  /// Timers do not expire.
  void set_time_to_live(TimeToLive /*time_to_live*/) override {}
  bool sweep() override { return false; }
  std::shared_ptr<StateSnapshot> snapshot(bool full) override { return entries_.snapshot(full); }
  void reserve(std::size_t keys) override { index_.reserve(keys); }
  void restore(Values key, std::uint64_t hash, const bh_value* value,
               std::uint64_t expires) override;

 private:
  struct Entry : MemoryEntry {
    CompactKey key;
    std::int64_t time = 0;
    std::int64_t tag = 0;
    std::uint32_t hash = 0;
    std::uint32_t key_hash = 0;

    void encode_key(std::string& out, std::size_t fields) const;
    [[nodiscard]] std::size_t key_bytes(std::size_t fields) const {
      return key.allocated_bytes(fields);
    }
    void clear_key() { key = {}; }
  };

  /// A timer that is looked up.
  struct Wanted {
    const CompactKey::Probe& key;
    std::int64_t time;
    std::int64_t tag;
    std::uint32_t hash = mix(mix(key.hash, time), tag);
  };

  [[nodiscard]] std::optional<ItemId> find(const Wanted& timer) const;
  /// `create` makes the entry from a function that gives it its key.
  template <class Create>
  void insert(const Wanted& timer, Create create);
  void unindex(ItemId id);

  const CurrentKey& key_;
  StateLedger& ledger_;
  EntryStore<Entry> entries_;
  HashIndex index_;
  TimerQueue queue_;
  std::vector<std::size_t> positions_ = first_positions(entries_.fields());
  operators::ValueBuffer taken_key_;
  std::vector<std::uint32_t> announced_;  ///< ids, and then the hashes of their keys
};

}  // namespace bulkhead::engine

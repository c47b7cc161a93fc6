// The interface of a state backend. A backend creates one table for each state of each task.
#pragma once

#include <bulkhead/operators/services.hpp>

#include "daemon/engine/state/current_key.hpp"
#include "daemon/engine/state/disk_reference.hpp"
#include "wrappers/host/services.hpp"

namespace bulkhead::engine {

/// Beside the ABI's scopes. In a stored operation, the key of such a state has one more value than
/// the grouping has fields: a subkey, or a timer's time and tag as a list.
constexpr std::uint32_t sorted_scope = 4;
constexpr std::uint32_t timer_scope = 5;

inline bool is_keyed_scope(std::uint64_t scope) {
  return scope == BH_KEYED_STATE || scope == sorted_scope || scope == timer_scope;
}

/// What the tables of one task share. Other threads read only `keys` and `bytes`.
struct StateLedger {
  bool keeps_changes = false;    ///< off if nothing is ever saved
  bool is_dirty = false;         ///< something has changed since the last snapshot
  std::uint64_t now = 0;         ///< milliseconds since 1970, for times to live
  std::uint64_t event_time = 0;  ///< the same by the watermark, once its timers have fired
  std::uint64_t writes = 0;      ///< calls of `set` and `erase`
  std::uint64_t last_write = 0;  ///< the version of the current key at the last of those
  std::uint64_t turns = 0;       ///< it grows only between calls of the component
  const CurrentKey* key = nullptr;
  Counter keys;
  Counter bytes;
  /// If it is set, it gets the key of each entry that a sweep removes, as an operation has that.
  std::function<void(std::string_view)> on_expiry;

  void note_write() {
    ++writes;
    if (key != nullptr) last_write = key->version();
  }
};

/// When the values of one table expire.
struct TimeToLive {
  std::uint64_t milliseconds = 0;  ///< 0 for never
  bool is_by_event_time = false;

  /// The time of expiry of a value that is set now, or 0.
  [[nodiscard]] std::uint64_t expiry(const StateLedger& ledger) const {
    if (milliseconds == 0) return 0;
    if (!is_by_event_time) return ledger.now + milliseconds;
    const std::int64_t input = ledger.key != nullptr ? ledger.key->input().tuple.time : 0;
    return std::max<std::int64_t>(input, ledger.event_time) + milliseconds;
  }
  [[nodiscard]] bool has_passed(std::uint64_t expiry, const StateLedger& ledger) const {
    return expiry != 0 && expiry <= (is_by_event_time ? ledger.event_time : ledger.now);
  }
};

/// A table as it was at one moment, which another thread reads while the task goes on changing it.
class StateSnapshot {
 public:
  /// Takes some whole operations. An operation is a number (0 to erase, else 1 plus the time of
  /// expiry or 0), the count and the values of a key, and a value to set. This is a stored format.
  using Sink = std::function<void(std::string_view operations)>;

  virtual ~StateSnapshot() = default;

  /// Call it once, from any thread.
  virtual void read(const Sink& sink) = 0;
  /// If so, `read` gives an encoded DiskReference, and may only be called once all tasks have taken
  /// their snapshots.
  [[nodiscard]] virtual bool is_on_disk() const { return false; }
};

/// What checkpoints need of every kind of table. It is for the task's thread.
class StoredTable {
 public:
  virtual ~StoredTable() = default;

  [[nodiscard]] virtual std::size_t size() const = 0;
  virtual void set_time_to_live(TimeToLive time_to_live) = 0;
  /// Removes some of what has expired. False if nothing can expire.
  virtual bool sweep() = 0;
  /// Announces the keys of a batch, or of the next timers.
  virtual void prefetch(KeyHashes /*keys*/) {}

  /// All entries, or the changes since the last snapshot, which must have been read by now. It does
  /// no work for an entry that has not changed.
  virtual std::shared_ptr<StateSnapshot> snapshot(bool full) = 0;
  /// Announces how many keys will be restored.
  virtual void reserve(std::size_t keys) = 0;
  /// Carries out a saved operation. `hash` is hash_key of the whole key, and `value` is null to
  /// erase.
  virtual void restore(Values key, std::uint64_t hash, const bh_value* value,
                       std::uint64_t expires) = 0;
  /// Takes a saved table over where it lies, in place of `restore`. False if it cannot.
  virtual bool attach(const DiskReference& /*saved*/, std::uint64_t /*count*/) { return false; }
};

/// A state of one of the ABI's scopes.
class StateTable : public StoredTable, public host::State {};

class SortedTable : public StoredTable, public operators::SortedState {};

/// The timers of all keys, in the order of their times and then their tags.
class TimerTable : public StoredTable, public operators::TimerSet {
 public:
  struct Timer {
    Values key;
    std::int64_t time;
    std::int64_t tag;
  };

  /// BH_END_OF_TIME if there is no timer.
  virtual std::int64_t first_time() = 0;
  /// Removes the first timer, which must exist. Its key is valid until the next call of this.
  virtual Timer take_first() = 0;
  /// Prefetches the first timers, and gives their keys for `prefetch`. It may give none.
  virtual KeyHashes announce_first(std::size_t /*count*/) { return {}; }
};

struct StateDescriptor;

/// What it refers to outlives the table.
struct TableSpec {
  std::uint32_t scope;
  const CurrentKey* key;       ///< for keyed state
  const bh_stream* key_shape;  ///< for keyed state: names the key's fields
  StateLedger& ledger;
  const StateDescriptor* descriptor = nullptr;  ///< of the state that the table is for
};

/// Any thread may call it.
class StateBackend {
 public:
  virtual ~StateBackend() = default;

  virtual std::unique_ptr<StateTable> create_table(const TableSpec& spec) = 0;
  virtual std::unique_ptr<SortedTable> create_sorted_table(const TableSpec& spec) = 0;
  virtual std::unique_ptr<TimerTable> create_timer_table(const TableSpec& spec) = 0;
};

}  // namespace bulkhead::engine

// Where state lives. A backend makes one table for each state of each task.
#pragma once

#include "daemon/engine/state/current_key.hpp"
#include "wrappers/host/services.hpp"

namespace bulkhead::engine {

/// What the tables of one task share. Other threads read only `keys` and `bytes`.
struct StateLedger {
  bool keeps_changes = false;  ///< off if nothing is ever saved
  bool is_dirty = false;       ///< something has changed since the last snapshot
  std::uint64_t now = 0;       ///< milliseconds since 1970, for times to live
  std::uint64_t writes = 0;    ///< calls of `set` and `erase`
  Counter keys;
  Counter bytes;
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
};

/// It is for the task's thread.
class StateTable : public host::State {
 public:
  [[nodiscard]] virtual std::size_t size() const = 0;
  virtual void set_time_to_live(std::uint64_t milliseconds) = 0;
  /// Removes some of what has expired. False if nothing can expire.
  virtual bool sweep() = 0;

  /// All entries, or the changes since the last snapshot, which must have been read by now. It does
  /// no work for each entry.
  virtual std::shared_ptr<StateSnapshot> snapshot(bool full) = 0;
  /// Announces how many keys will be restored.
  virtual void reserve(std::size_t keys) = 0;
  /// Carries out a saved operation. `hash` is that of hash_key, and `value` is null to erase.
  virtual void restore(Values key, std::uint64_t hash, const bh_value* value,
                       std::uint64_t expires) = 0;
};

/// What it refers to outlives the table.
struct TableSpec {
  std::uint32_t scope;
  const CurrentKey* key;       ///< for keyed state
  const bh_stream* key_shape;  ///< for keyed state: names the key's fields
  StateLedger& ledger;
};

/// Any thread may call it.
class StateBackend {
 public:
  virtual ~StateBackend() = default;

  virtual std::unique_ptr<StateTable> create_table(const TableSpec& spec) = 0;
};

}  // namespace bulkhead::engine

// The states that one task has opened or restored, by name.
#pragma once

#include <bulkhead/ext/rescaling.h>

#include <map>

#include "daemon/engine/state/backend.hpp"

namespace bulkhead::engine {

/// What a checkpoint says of one state of one task.
struct StateDescriptor {
  /// Beside the ABI's flags: it was opened after the start, so a start cannot tell if it is wanted.
  static constexpr std::uint64_t opened_late = 1 << 16;
  /// Union state: when the parallelism changes, every task gets the entries of all tasks.
  static constexpr std::uint64_t is_union = 1 << 17;
  /// Its section has a DiskReference in place of operations.
  static constexpr std::uint64_t on_disk = 1 << 18;

  std::string component;
  std::uint64_t parallelism = 0;
  std::uint64_t task = 0;
  std::string name;
  std::uint64_t scope = 0;
  std::uint64_t flags = 0;
  std::string type;
  std::string key;  ///< the grouping's fields
  std::uint64_t size = 0;

  [[nodiscard]] bool is_on_disk() const { return (flags & on_disk) != 0; }
  [[nodiscard]] bool is_precious() const { return size > 0 && (flags & BH_STATE_DISPOSABLE) == 0; }
};

struct NamedSnapshot {
  StateDescriptor descriptor;
  std::shared_ptr<StateSnapshot> snapshot;
};

/// Throws StateRefused, which says why the state cannot be taken over.
[[noreturn]] void refuse_state(const std::string& component, const std::string& name,
                               const std::string& why);

/// It is for the task's thread, or for any one thread before that starts.
class StateStore {
 public:
  /// `owner` has the component, parallelism and task. `key_shape` names the key's fields, and is
  /// null if the task cannot have keyed state. With `may_drop`, incompatible state is dropped.
  StateStore(StateBackend& backend, StateDescriptor owner, const bh_stream* key_shape,
             bool may_drop);

  StateLedger ledger;
  bool belongs_to_spout = false;

  /// If the task can have keyed state, call it before any state is restored or opened.
  void use_key(const CurrentKey& key) { ledger.key = &key; }
  /// Null if the task cannot have keyed state. Under GLOBAL it has no fields.
  [[nodiscard]] const bh_stream* key_shape() const { return key_shape_; }
  [[nodiscard]] const std::string& key_fields() const { return owner_.key; }
  [[nodiscard]] bool empty() const { return states_.empty(); }
  [[nodiscard]] bool contains(const std::string& name) const { return states_.contains(name); }
  /// Whether some open state has a time to live by event time.
  [[nodiscard]] bool expires_by_event_time() const;
  /// Opening a name again gives the same state.
  host::State& open(const bh_state_spec& spec);
  host::State& open_union(const bh_state_spec& spec);
  SortedTable& open_sorted(bh_state_spec spec);
  TimerTable& open_timers(std::string_view name, std::string_view type);
  /// The table that a saved state is restored into, before anything is opened.
  StoredTable& adopt(const StateDescriptor& saved);
  /// Forgets all that has been restored.
  void clear() { states_.clear(); }
  /// Refuses or drops the restored states that nobody has opened. True if any has been dropped.
  bool end_start();
  /// False if nothing can expire.
  bool sweep();
  [[nodiscard]] bool wants_prefetch() const {
    return ledger.keys.get() > most_keys_in_cache && key_shape_ != nullptr;
  }
  /// Announces the keys of a batch, or of the next timers.
  void prefetch(KeyHashes keys) {
    for (const auto& [name, state] : states_) state.table->prefetch(keys);
  }
  std::vector<NamedSnapshot> snapshot(bool full);

 private:
  struct Named {
    StateDescriptor descriptor;
    std::unique_ptr<StoredTable> table;
    bool opened = false;
  };

  /// With fewer, the processor's first cache has the entries already.
  static constexpr std::size_t most_keys_in_cache = 1000;

  Named& open_named(const bh_state_spec& spec);
  Named& create(const std::string& name, std::uint32_t scope, std::string_view type);
  void drop(const std::string& name, const std::string& why);

  StateBackend& backend_;
  StateDescriptor owner_;
  const bh_stream* key_shape_;
  bool may_drop_;
  bool started_ = false;
  bool has_dropped_ = false;
  std::map<std::string, Named> states_;
};

}  // namespace bulkhead::engine

// A write-back cache for rows that are also found by their order: those of sorted tables and
// timers.
//
// Rows are cached by partition, which is the start that their keys share. Each partition knows one
// range of suffixes in which it has every row. A small partition is known as a whole after one look
// at the database, and in a large one the range moves with the reader, a chunk at a time.
#pragma once

#include <list>
#include <unordered_map>

#include "daemon/engine/disk/table_rows.hpp"

namespace bulkhead::engine {

/// It is for the task's thread. An operation that it returns is valid until the next call, and is
/// empty if there is no such row. No argument may point into the cache.
class OrderedCache {
 public:
  explicit OrderedCache(TableRows& rows) : rows_(rows) {}

  /// Chooses the partition for the calls below. Only this evicts.
  void select(const std::string& prefix);

  std::string_view get(const std::string& suffix);
  /// Both return whether anything has changed.
  bool set(const std::string& suffix, std::string_view operation);
  bool erase(const std::string& suffix);
  /// Both find a row, and replace `suffix` with that row's.
  std::string_view first_from(std::string& suffix);
  std::string_view last_before(std::string& suffix);

  /// Evicts, if the budget demands it.
  void trim();
  std::shared_ptr<StateSnapshot> freeze();

 private:
  static constexpr std::size_t clean = SIZE_MAX;

  struct Row {
    std::string operation;
    std::size_t dirty_at = clean;  ///< its index in `dirty_`
    bool is_stored = false;        ///< the database has a row of that key, or is about to
  };
  using Rows = std::map<std::string, Row>;

  struct Partition {
    std::string prefix;
    Rows rows;
    std::string known_from;
    std::string known_to;  ///< it is not in the range

    [[nodiscard]] bool knows(const std::string& suffix) const {
      return known_from <= suffix && suffix < known_to;
    }
  };

  struct DirtyRow {
    const Partition* partition;
    Rows::iterator row;
  };

  /// The end of the partition's rows if there is no such row.
  Rows::iterator find(const std::string& suffix);
  Rows::iterator insert(std::string_view suffix, std::string_view operation, bool is_stored);
  [[nodiscard]] bool is_erased(std::string_view key) const;
  /// Caches a row that the database has, unless the cache knows better.
  void adopt(KeyValueStore::Row row);
  void load_from(const std::string& suffix);
  void load_before(const std::string& suffix);

  void mark_clean(Row& row);
  void stage_changes(bool may_write);
  void forget_frozen_erasures();
  void evict_from(Partition& partition, std::size_t target_bytes);

  TableRows& rows_;
  std::list<Partition> partitions_;  ///< the selected one first, and the others by their last use
  std::unordered_map<std::string_view, std::list<Partition>::iterator> by_prefix_;
  std::vector<DirtyRow> dirty_;
  /// Whole keys whose rows the database still has. A frozen table's go with its seal.
  std::set<std::string, std::less<>> erased_;
  std::set<std::string, std::less<>> frozen_erased_;
  std::string key_;
  std::string loaded_;
};

}  // namespace bulkhead::engine

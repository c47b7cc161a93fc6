#pragma once

#include "daemon/engine/data/tuples.hpp"

namespace bulkhead::engine {

/// The key that keyed state reads and writes. Whatever calls into a component sets it first.
class CurrentKey {
 public:
  /// Borrows the tuple until the next `set` or `clear`.
  void set(const KeyedTuple& tuple) {
    tuple_ = &tuple;
    ++version_;
  }
  void clear() { tuple_ = nullptr; }

  /// Null while there is no key.
  [[nodiscard]] const KeyedTuple* get() const { return tuple_; }
  /// It differs after each `set`, so that a table can remember where it has found the key.
  [[nodiscard]] std::uint64_t version() const { return version_; }

 private:
  const KeyedTuple* tuple_ = nullptr;
  std::uint64_t version_ = 0;
};

}  // namespace bulkhead::engine

#pragma once

#include <stdexcept>

#include "daemon/engine/data/tuples.hpp"

namespace bulkhead::engine {

/// The key that keyed state reads and writes: that of the input which a task is working on.
/// Whatever calls into a component sets it first. Other threads may only compare the address of
/// `input`.
class CurrentKey {
 public:
  CurrentKey() { none_.links = {&unanchored_, 1}; }
  CurrentKey(const CurrentKey&) = delete;
  CurrentKey& operator=(const CurrentKey&) = delete;

  /// Borrows the input until the next `set` or `clear`.
  void set(const InputTuple& input) {
    input_.store(&input, std::memory_order_relaxed);
    ++version_;
  }
  void clear() { input_.store(&none_, std::memory_order_relaxed); }

  [[nodiscard]] bool is_set() const { return &input() != &none_; }
  /// Throws unless it is.
  void require() const {
    if (is_set()) return;
    throw std::runtime_error(
        "outside execute and on_timer there is no key, so keyed state offers only for_each");
  }
  [[nodiscard]] const InputTuple& input() const { return *input_.load(std::memory_order_relaxed); }
  /// What `input` gives while no key is set: no values, and a link that no spout can replay.
  [[nodiscard]] const InputTuple& none() const { return none_; }
  /// It differs after each `set`, so that a table can remember where it has found the key.
  [[nodiscard]] std::uint64_t version() const { return version_; }

 private:
  InputTuple none_;
  std::atomic<const InputTuple*> input_{&none_};
  std::uint64_t version_ = 0;
  Link unanchored_{unreplayable, 0};
};

}  // namespace bulkhead::engine

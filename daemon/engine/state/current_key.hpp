#pragma once

#include <bulkhead/ext/batches.h>

#include <stdexcept>

#include "daemon/engine/data/tuples.hpp"
#include "daemon/engine/state/compact_key.hpp"
#include "daemon/engine/state/prefetch.hpp"

namespace bulkhead::engine {

/// The key that keyed state reads and writes: that of the input which a task is working on.
/// Whatever calls into a component sets it first, and within a batch the plugin moves it on. Other
/// threads may only compare the address of `input`.
class CurrentKey {
 public:
  /// No key has it as its version.
  static constexpr std::uint64_t no_version = 0;
  static constexpr std::size_t no_row = SIZE_MAX;

  CurrentKey() { none_.links = {&unanchored_, 1}; }
  CurrentKey(const CurrentKey&) = delete;
  CurrentKey& operator=(const CurrentKey&) = delete;

  /// Borrows the input until the next `set` or `clear`.
  void set(const InputTuple& input) {
    advance();
    set_for_call(input);
  }
  /// The same for a call of `execute`, which saves a store. Whatever has had a key before must have
  /// ended with `advance`, or with an addition to `successes`.
  void set_for_call(const InputTuple& input) { input_.store(&input, std::memory_order_relaxed); }
  void advance() { ++batch_.sequence; }
  /// Counts the task's calls of `execute` that have neither failed nor held their tuple.
  Counter& successes() { return successes_; }
  [[nodiscard]] const Counter& successes() const { return successes_; }
  void clear() { input_.store(&none_, std::memory_order_relaxed); }
  /// What the task shares with its plugin.
  bh_batch& batch() { return batch_; }
  [[nodiscard]] const bh_batch& batch() const { return batch_; }

  [[nodiscard]] bool is_set() const { return &input() != &none_; }
  /// Throws unless it is.
  void require() const {
    if (!is_set()) [[unlikely]]
      refuse();
  }
  [[nodiscard]] const InputTuple& input() const { return *input_.load(std::memory_order_relaxed); }
  /// What `input` gives while no key is set: no values, and a link that no spout can replay.
  [[nodiscard]] const InputTuple& none() const { return none_; }
  /// It differs for each input, so that a table can remember where it has found the key.
  [[nodiscard]] std::uint64_t version() const { return batch_.sequence + successes_.get(); }
  [[nodiscard]] KeyView view() const { return {input().tuple.values, input().key_fields}; }
  /// All of a task's tables share one hash of the key.
  [[nodiscard]] const CompactKey::Probe& probe() const {
    if (const std::size_t row = probed_row(); row != no_row) return probes_[row];
    if (std::exchange(probed_for_, version()) != version()) probe_ = CompactKey::Probe(view());
    return probe_;
  }

  /// Hashes the keys of a batch in one loop, for both their prefetch and their look-up. Until
  /// `forget_rows`, the batch's current row must be one of these.
  KeyHashes probe_rows(std::span<const bh_row> rows, std::span<const std::size_t> key_fields) {
    if (probes_.size() < rows.size()) {
      probes_.resize(rows.size());
      hashes_.resize(rows.size());
    }
    CompactKey::Probe* probe = probes_.data();
    std::uint32_t* hash = hashes_.data();
    for (const bh_row& row : rows)
      *hash++ = std::construct_at(probe++, KeyView{row.values, key_fields}, true)->hash;
    first_probed_ = rows.data();
    return {hashes_.data(), rows.size()};
  }
  /// The index of the current row among those, or `no_row`.
  [[nodiscard]] std::size_t probed_row() const {
    if (batch_.current == nullptr || first_probed_ == nullptr) return no_row;
    return batch_.current - first_probed_;
  }
  [[nodiscard]] const CompactKey::Probe& probe_of(std::size_t row) const { return probes_[row]; }
  void forget_rows() { first_probed_ = nullptr; }

 private:
  [[noreturn, gnu::cold, gnu::noinline]] static void refuse() {
    throw std::runtime_error(
        "outside execute and on_timer there is no key, so keyed state offers only for_each");
  }

  InputTuple none_;
  std::atomic<const InputTuple*> input_{&none_};
  Counter successes_;
  const bh_row* first_probed_ = nullptr;
  std::vector<CompactKey::Probe> probes_;
  std::vector<std::uint32_t> hashes_;  ///< of those
  bh_batch batch_{.sequence = no_version + 1};
  mutable std::uint64_t probed_for_ = no_version;
  mutable CompactKey::Probe probe_;
  Link unanchored_{unreplayable, 0};
};

}  // namespace bulkhead::engine

// The table of one spout task's open roots: the tracked tuples that it has emitted and that are
// still in flight. Only the task's thread uses it.
#pragma once

#include "daemon/engine/acking/row_copies.hpp"
#include "daemon/engine/data/position.hpp"

namespace bulkhead::engine {

class AckTracker {
 public:
  struct OpenRoot {
    std::uint64_t sum = 0;
    std::uint64_t id = 0;  ///< the spout's, or the record's key in the retry queue if `is_retry`
    Position position;
    std::uint32_t generation = 0;
    std::uint32_t opened = 0;  ///< an epoch
    bool is_open = false;
    bool is_retry = false;
    bool has_failed = false;
    bool has_effect = false;
    bool is_row = false;
  };

  explicit AckTracker(std::uint32_t spout) : spout_(spout) {}

  [[nodiscard]] std::uint32_t spout() const { return spout_; }
  [[nodiscard]] std::size_t size() const { return slots_.size() - free_.size() - block_.size(); }
  /// Whether `open` would allocate nothing, and neither would `keep_copy` for that many bytes.
  [[nodiscard]] bool has_room(std::size_t copy_bytes) const {
    return !free_.empty() && (copy_bytes == 0 || copies_[free_.back()].bytes.size() >= copy_bytes);
  }

  Root open(std::uint64_t id, Position position) {
    const Root root = take_slot();
    slots_[root.slot].position = position;
    mark_open({root, 0}, id, false);
    return root;
  }

  // A batch borrows its roots as a block. Such a root only tells a crash report its position, and
  // it is opened only if its tree outlasts the batch. The next batch has the others again.

  std::span<const Root> borrow_block(std::size_t size) {
    while (block_.size() < size) block_.push_back(take_slot());
    return block_;
  }
  void set_position(Root root, Position position) { slots_[root.slot].position = position; }
  /// Opens the block's root at that index, and puts another in its place.
  void open_from_block(std::size_t index, const Link& sent, std::uint64_t id) {
    mark_open(sent, id, true);
    block_[index] = take_slot();
  }

  /// Null unless the root is open or borrowed. A signal handler may call it.
  [[nodiscard]] const OpenRoot* find(Root root) const {
    return slots_[root.slot].generation == root.generation ? &slots_[root.slot] : nullptr;
  }
  OpenRoot* find(Root root) { return const_cast<OpenRoot*>(std::as_const(*this).find(root)); }

  /// The root must be open.
  void close(Root root) {
    OpenRoot& slot = slots_[root.slot];
    slot.is_open = false;
    slot.generation = (slot.generation + 1) % Root::generation_count;
    free_.push_back(root.slot);
  }

  /// Keeps the root's tuple for as long as the root is open.
  void keep_copy(Root root, const OutputTuple& tuple, std::int64_t time) {
    Copy& copy = copies_[root.slot];
    if (copy.bytes.size() < tuple.size) copy.bytes.resize(tuple.size);
    copy.kept = {tuple, time};
    copy.kept.tuple.values = {reinterpret_cast<const bh_value*>(copy.bytes.data()),
                              tuple.values.size()};
    copy_values(tuple.values, copy.bytes.data());
  }
  /// The same for a root from the block.
  void keep_row(Root root, const bh_row& row, std::uint32_t fields) {
    if (root.slot < RowCopies::most_slots) [[likely]] {
      rows_.keep(root.slot, row, fields);
    } else {
      slots_[root.slot].is_row = false;
      keep_copy(root, {row.stream, {row.values, fields}, row.size}, row.time);
    }
  }
  KeptTuple copy_of(Root root) {
    return slots_[root.slot].is_row ? rows_.get(root.slot) : copies_[root.slot].kept;
  }

  void list_open(std::vector<Root>& roots) const;
  void reset_timeout(Root root) {
    if (OpenRoot* open = find(root)) open->opened = epoch_;
  }
  /// Starts the next epoch. Returns the roots that have now been open for over `epochs`.
  std::vector<Root> age(std::uint32_t epochs);

 private:
  struct Copy {
    std::vector<std::byte> bytes;
    KeptTuple kept;
  };

  Root take_slot() {
    if (free_.empty()) add_slot();
    const std::uint32_t index = free_.back();
    free_.pop_back();
    return {spout_, index, slots_[index].generation};
  }
  void mark_open(const Link& sent, std::uint64_t id, bool is_row) {
    OpenRoot& slot = slots_[sent.root.slot];
    slot.sum = sent.sum;
    slot.id = id;
    slot.opened = epoch_;
    slot.is_open = true;
    slot.is_retry = false;
    slot.has_failed = false;
    slot.has_effect = sent.root.has_effect != 0;
    slot.is_row = is_row;
  }
  [[gnu::noinline]] void add_slot();

  std::uint32_t spout_;
  std::uint32_t epoch_ = 0;
  std::vector<OpenRoot> slots_;
  /// Another thread's report of a stuck call may still be reading one.
  std::vector<std::vector<OpenRoot>> outgrown_slots_;
  std::vector<std::uint32_t> free_;
  std::vector<Root> block_;
  std::vector<Copy> copies_;  ///< one for each slot
  RowCopies rows_;
};

}  // namespace bulkhead::engine

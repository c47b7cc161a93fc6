#include "daemon/engine/acking/ack_tracker.hpp"

namespace bulkhead::engine {
namespace {

/// A free slot keeps a buffer up to this size for its next tuple.
constexpr std::size_t largest_idle_copy = 16 << 10;

}  // namespace

void AckTracker::add_slot() {
  if (slots_.size() == Root::slot_count)
    throw std::runtime_error("too many tuples are in flight at once");
  if (slots_.size() == slots_.capacity()) {
    std::vector<OpenRoot> larger;
    larger.reserve(2 * slots_.size() + 1);
    larger.assign(slots_.begin(), slots_.end());
    slots_.swap(larger);
    outgrown_slots_.push_back(std::move(larger));
  }
  free_.push_back(slots_.size());
  slots_.emplace_back();
  copies_.emplace_back();
}

void AckTracker::list_open(std::vector<Root>& roots) const {
  roots.clear();
  for (std::uint32_t i = 0; roots.size() < size(); ++i) {
    if (slots_[i].is_open) roots.push_back({spout_, i, slots_[i].generation});
  }
}

std::vector<Root> AckTracker::age(std::uint32_t epochs) {
  ++epoch_;
  std::vector<Root> expired;
  for (std::uint32_t i = 0; i < slots_.size(); ++i) {
    const OpenRoot& slot = slots_[i];
    if (slot.is_open && epoch_ - slot.opened > epochs)
      expired.push_back({spout_, i, slot.generation});
    if (!slot.is_open && copies_[i].bytes.size() > largest_idle_copy) copies_[i] = {};
  }
  return expired;
}

}  // namespace bulkhead::engine

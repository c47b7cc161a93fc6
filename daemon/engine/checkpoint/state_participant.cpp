#include "daemon/engine/checkpoint/state_participant.hpp"

namespace bulkhead::engine {
namespace {

class StatePart final : public CheckpointPart {
 public:
  explicit StatePart(NamedSnapshot state) : state_(std::move(state)) {}

  void write(Output& out) override {
    bool has_section = false;
    const auto write_section = [&](std::string_view operations) {
      std::string start;
      put_descriptor(start, state_.descriptor);
      put_number(start, operations.size());
      out.append(start);
      out.append(operations);
      has_section = true;
    };
    state_.snapshot->read(write_section);
    // A restore learns from the last checkpoint which states there are, and how large.
    if (!has_section) write_section({});
  }

 private:
  NamedSnapshot state_;
};

}  // namespace

void StateParticipant::prepare(PendingCheckpoint& checkpoint) {
  states_.ledger.is_dirty = false;
  if (!checkpoint.holds_state) return;
  for (NamedSnapshot& state : states_.snapshot(checkpoint.is_full))
    checkpoint.add(std::make_unique<StatePart>(std::move(state)));
}

}  // namespace bulkhead::engine

#include "daemon/engine/runtime/effect_tracker.hpp"

namespace bulkhead::engine {

host::Bolt::Entry EffectTracker::wrap(const host::Bolt::Entry& bolt) {
  bolt_ = bolt;
  is_sink_ = std::ranges::all_of(emitter_.outputs(),
                                 [](const Output& output) { return output.routes.empty(); });
  const auto call = [](void* self, const bh_tuple* input) {
    return static_cast<EffectTracker*>(self)->execute(input);
  };
  return {call, this, bolt.context};
}

inline bh_status EffectTracker::execute(const bh_tuple* input) {
  const std::uint64_t changes = ledger_.writes + untracked_emits_;
  const std::uint64_t emitted = emitter_.emitted().get();
  const std::uint64_t held = held_.total();
  const bh_status status = bolt_.execute(bolt_.self, input);
  const bool ends_here =
      status == BH_OK && held_.total() == held && (is_sink_ || emitter_.emitted().get() == emitted);
  if (collects_ || ends_here || ledger_.writes + untracked_emits_ != changes)
    mark_effect(gate_.links());
  return status;
}

}  // namespace bulkhead::engine

#include "daemon/engine/transport/input_gate.hpp"

#include "daemon/engine/time/time_slice.hpp"
#include "wrappers/host/host_calls.hpp"

namespace bulkhead::engine {

std::uint32_t InputGate::connect(TaskId sender, const InputTuple& shape, Channel* channel) {
  if (channel != nullptr) queued_.push_back({shape, channel, senders_.size()});
  senders_.push_back(sender);
  streams_.push_back(shape.tuple.stream);
  return senders_.size() - 1;
}

void InputGate::open(const host::Bolt::Entry& entry, bool taps_inputs, EffectTracker* effects) {
  effects_ = effects;
  entry_ = entry;
  taps_inputs_ = taps_inputs;
}

void InputGate::receive(const ControlRecord& record, std::size_t input) {
  if (record.kind == ControlRecord::Kind::watermark) {
    listener_.on_watermark(input, record);
    return;
  }
  ++controls_received_;
  if (controls_received_ < senders_.size()) return;
  controls_received_ = 0;
  listener_.on_control(record);
}

[[gnu::flatten]] bool InputGate::serve() {
  bool served = false;
  for (QueuedInput& input : queued_) {
    Channel& channel = *input.channel;
    for (TimeSlice slice(control_.clock());; channel.pop()) {
      Frame* frame = channel.front();
      if (frame == nullptr || control_.is_halted() || !slice.has_time()) break;
      served = true;
      if (!frame->is_plain()) [[unlikely]] {
        serve_other(input, *frame);
        continue;
      }
      const Links links = frame->links();
      execute(input.tuple, frame->values(), links);
      for (const Link& link : links) outbox_.report(link);
    }
  }
  return served;
}

void InputGate::serve_other(QueuedInput& input, Frame& frame) {
  if (frame.is_control()) {
    receive(frame.control(), input.index);
    return;
  }
  frame.link_count -= Frame::stamp_flag;
  execute_stamped(input.tuple, frame.values(), frame.links(), frame.stamp());
  for (const Link& link : frame.links()) outbox_.report(link);
}

void InputGate::execute_stamped(InputTuple& input, const bh_value* values, Links links,
                                Stamp stamp) {
  if (!std::exchange(has_had_stamp_, true)) listener_.on_first_stamp();
  input.tuple.time = stamp.time;
  source_ = stamp.source;
  execute(input, values, links);
  source_ = nullptr;
}

void InputGate::call_observed(const bh_tuple& tuple) noexcept {
  const isolation::ContextScope server(nullptr);
  if (taps_inputs_) probe_.offer_to_tap(*tuple.stream, tuple.values, true);
  probe_.start_timing();
  call(tuple);
  probe_.stop_timing();
}

void InputGate::end_other_call(bh_status status) noexcept {
  using Result = EffectTracker::Result;
  const isolation::ContextScope server(nullptr);
  has_held_ = false;
  other_calls_.add();
  if (effects_ != nullptr)
    effects_->judge(status == BH_OK ? Result::held : Result::failed, links());
  if (status != BH_OK) listener_.on_failure(host::failure_of(status));
}

std::uint64_t InputGate::queued_bytes() const {
  std::uint64_t bytes = 0;
  for (const QueuedInput& input : queued_) bytes += input.channel->queued_bytes();
  return bytes;
}

std::uint64_t InputGate::queue_capacity() const {
  std::uint64_t bytes = 0;
  for (const QueuedInput& input : queued_) bytes += input.channel->capacity();
  return bytes;
}

}  // namespace bulkhead::engine

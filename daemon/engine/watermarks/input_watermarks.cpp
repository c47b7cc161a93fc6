#include "daemon/engine/watermarks/input_watermarks.hpp"

namespace bulkhead::engine {

using Status = Watermark::Status;

InputWatermarks::InputWatermarks(TimePlan& plan, TaskId task, std::uint32_t slot,
                                 std::span<const TaskId> senders)
    : plan_(plan), task_(task), slot_(slot) {
  for (const TaskId sender : senders) {
    Input& input = inputs_.emplace_back();
    if (slot != stream_slot || plan.vertex(sender.vertex).has_timed_output())
      input.upstream = &plan.task(sender).upstream(slot);
  }
}

void InputWatermarks::receive(std::size_t input, const Watermark& watermark) {
  inputs_[input].watermark.update(watermark);
}

Watermark InputWatermarks::combine() {
  CombinedWatermark combined(reached_);
  for (Input& input : inputs_) {
    if (input.upstream == nullptr) continue;
    const Watermark& last = input.watermark.last;
    // When a source wakes, the news comes along one path first. The others must not be taken for
    // idle then, or the results that are on their way there would be late.
    if (last.status == Status::idle && last.wakes != input.upstream->wakes()) {
      combined.add(Watermark{last.time, Status::active});
    } else {
      combined.add(input.watermark);
    }
  }
  const Watermark result = combined.result();
  reached_ = std::max(reached_, result.time);
  return result;
}

Watermark InputWatermarks::with_own_source(const Watermark& of_inputs, Instant now) {
  const auto has_time = [this](const TimePlan::Task& task) {
    return task.own_source->greatest[slot_] != BH_NO_TIME;
  };
  if (!is_source_) {
    is_source_ = std::ranges::any_of(plan_.tasks_of(task_.vertex), has_time);
    if (!is_source_) return of_inputs;
    own_changed_ = now;
  }
  const SourceTimes& source = *plan_.task(task_).own_source;
  const std::int64_t greatest = source.greatest[slot_];
  if (std::exchange(own_greatest_, greatest) != greatest) own_changed_ = now;
  const config::EventTime& rules = plan_.declaration(slot_).rules;
  Watermark own{greatest, Status::waiting, &source.description};
  if (greatest != BH_NO_TIME) own = {greatest - rules.lag.count(), Status::active, own.holder};
  if (now - own_changed_ >= rules.idle) own = {own.time, Status::idle};
  // No record of a spout gets past this bolt, as behind a window.
  if (reached_ == BH_NO_TIME) return own;
  CombinedWatermark both(BH_NO_TIME);
  both.add(of_inputs);
  both.add(own);
  return both.result();
}

}  // namespace bulkhead::engine

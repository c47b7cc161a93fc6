#include "daemon/engine/watermarks/task_time.hpp"

namespace bulkhead::engine {

void TaskTime::join(TimePlan& plan, WatermarkOutput::OpenWork work, bool counts_wakes) {
  plan_ = &plan;
  const TimePlan::Vertex& vertex = plan.vertex(setup_.task.vertex);
  if (vertex.on_output) on_output_.emplace(declared(*vertex.on_output));
  output_.emplace(setup_.emitter, std::move(work),
                  counts_wakes ? &plan.task(setup_.task).wakes : nullptr);
  setup_.emitter.set_stamp({});
  if (vertex.has_timed_output()) restore();
  show({watermark_});
}

DeclaredTime TaskTime::declared(std::uint32_t declaration) {
  return DeclaredTime({*plan_, declaration, setup_.task, setup_.emitter.outputs(),
                       setup_.states.ledger.now, setup_.metrics, setup_.log});
}

/// This is a stored format: a task's index, and a list of its input's watermark and the two numbers
/// of a TimePlan::Reached. After a change of parallelism each task has the entries of all, and
/// takes the least watermark.
void TaskTime::restore() {
  saved_ = &setup_.states.open_union({.scope = BH_TABLE_STATE,
                                      .name = host::text("bulkhead.watermark"),
                                      .type = host::text("integer->list<integer>"),
                                      .flags = BH_STATE_DISPOSABLE});
  std::vector<bh_value> tasks;
  saved_->for_each([&](const bh_tuple& key, const bh_value& value) {
    const std::int64_t input = value.as.items[0].as.integer;
    watermark_ = tasks.empty() ? input : std::min(watermark_, input);
    if (on_output_) on_output_->reach({value.as.items[1].as.integer, value.as.items[2].as.integer});
    tasks.push_back(key.values[0]);
    return true;
  });
  for (const bh_value& task : tasks) {
    saved_->select(task);
    saved_->erase();
  }
  if (!plan_->vertex(setup_.task.vertex).has_timed_input) watermark_ = BH_NO_TIME;
}

void TaskTime::prepare(PendingCheckpoint& checkpoint) {
  if (saved_ == nullptr || !checkpoint.holds_state) return;
  const bh_value task = operators::integer_value(setup_.task.index);
  take_in_arrivals();
  const TimePlan::Reached reached = on_output_ ? on_output_->reached() : TimePlan::Reached{};
  const std::array times{operators::integer_value(watermark_),
                         operators::integer_value(reached.time),
                         operators::integer_value(reached.clock)};
  // It is no write of the component's, which exactly-once would take for an effect of a tuple.
  StateLedger& ledger = setup_.states.ledger;
  const std::pair before(ledger.writes, ledger.last_write);
  saved_->select(task);
  saved_->set(operators::list_value(times.data(), times.size()));
  std::tie(ledger.writes, ledger.last_write) = before;
}

void TaskTime::note_wakes() {
  all_wakes_ = plan_->task(setup_.task).all.wakes();
  timed_wakes_ = plan_->task(setup_.task).timed.wakes();
}

Instant TaskTime::send(Instant now) {
  if (!output_) return Instant::max();
  for (auto& [slot, watermark] : wanted_) {
    const std::uint64_t wakes = slot == stream_slot ? timed_wakes_ : all_wakes_;
    watermark.wakes = watermark.status == Watermark::Status::idle ? wakes : 0;
  }
  const Instant next = output_->update(wanted_, now);
  for (const auto& [slot, watermark] : output_->sent()) {
    if (slot == stream_slot) outgoing_ = std::max(outgoing_, watermark.time);
  }
  return next;
}

void TaskTime::show_outgoing(const std::vector<WatermarkOutput::Entry>& entries) {
  // A later declaration may never see a record of these sources, as behind a window.
  const auto has_time = [](const auto& entry) { return entry.watermark.time != BH_NO_TIME; };
  const auto first = std::ranges::find_if(entries, has_time);
  const bool is_last = entries.back().slot == stream_slot || first == entries.end();
  show(is_last ? entries.back().watermark : first->watermark);
}

void TaskTime::show(Watermark watermark) {
  const std::lock_guard lock(mutex_);
  if (shown_) watermark.time = std::max(watermark.time, shown_->time);
  shown_ = watermark;
}

std::optional<Watermark> TaskTime::shown() const {
  const std::lock_guard lock(mutex_);
  return shown_;
}

}  // namespace bulkhead::engine

#include "daemon/engine/transport/input_gate.hpp"

#include "daemon/engine/time/time_slice.hpp"
#include "wrappers/host/host_calls.hpp"

namespace bulkhead::engine {

/// A spout emits as fast as its roots are acked. Each input has this many served before the next
/// input's turn, so that spout tasks keep the same pace behind a busy bolt, and a join need not
/// store the records of one that has run ahead. Nor does a sparse stream wait behind a dense one.
constexpr std::size_t tuples_in_short_turn = 64;
constexpr Duration longest_time_for_rounds = 3 * TimeSlice::length;

/// Where a root has many tuples, the channels are full long before its spout has to wait for acks,
/// and short turns would only cost time.
static bool wants_short_turns(std::size_t tuples, std::size_t roots) {
  return tuples >= tuples_in_short_turn && 2 * roots >= tuples;
}

std::uint32_t InputGate::connect(TaskId sender, const InputTuple& shape, Channel* channel) {
  if (channel != nullptr) queued_.push_back({shape, channel, senders_.size()});
  senders_.push_back(sender);
  streams_.push_back(shape.tuple.stream);
  return senders_.size() - 1;
}

void InputGate::open(const host::Bolt::Entry& entry, bool taps_inputs, EffectTracker* effects) {
  effects_ = effects;
  needs_end_call_ = effects != nullptr ? 1 : 0;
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

bool InputGate::is_turn_over(Served served) const {
  return has_short_turns_ ? served.tuples >= tuples_in_short_turn
                          : wants_short_turns(served.tuples, served.roots);
}

bool InputGate::serve() {
  const auto has_frames = [](const QueuedInput& it) { return it.channel->front() != nullptr; };
  if (std::ranges::none_of(queued_, has_frames)) return false;
  Clock& clock = control_.clock();
  const Instant start = clock.now();
  // Beside tasks with long turns, one round would leave this task too little of the thread. So it
  // goes on for as long as the others have had since its last round.
  const Instant end = start + std::min<Duration>(start - served_at_, longest_time_for_rounds);
  for (;;) {
    bool is_any_cut_short = false;
    for (QueuedInput& input : queued_) {
      const auto [tuples, roots] =
          entry_.execute_batch != nullptr ? serve_in_batches(input) : serve_singly(input);
      is_any_cut_short |= wants_short_turns(tuples, roots);
    }
    has_short_turns_ = is_any_cut_short;
    served_at_ = clock.now();
    if (!has_short_turns_ || served_at_ >= end) return true;
    if (outbox_.queued_reports() >= Outbox::most_roots_unpublished) outbox_.publish_early();
  }
}

[[gnu::flatten]] InputGate::Served InputGate::serve_singly(QueuedInput& input) {
  Channel& channel = *input.channel;
  Served all;
  for (TimeSlice slice(control_.clock()); !is_turn_over(all); channel.pop()) {
    Frame* frame = channel.front();
    if (frame == nullptr || control_.is_halted() || !slice.has_time()) break;
    if (frame->is_control()) [[unlikely]] {
      receive(frame->control(), input.index);
      continue;
    }
    const Links links = frame->links();
    execute_frame(input.tuple, frame->values(), *frame);
    for (const Link& link : links) all.roots += outbox_.report(link) ? 1 : 0;
    ++all.tuples;
  }
  return all;
}

InputGate::Served InputGate::serve_in_batches(QueuedInput& input) {
  Served all;
  for (TimeSlice slice(control_.clock()); !is_turn_over(all);) {
    Frame* frame = input.channel->front();
    if (frame == nullptr || control_.is_halted() || !slice.has_time()) break;
    if (frame->is_control()) {
      receive(frame->control(), input.index);
      input.channel->pop();
      continue;
    }
    const auto [tuples, roots] =
        serve_batch(input, *frame, all.tuples == 0 ? tuples_in_short_turn : most_rows_in_batch);
    slice.count(tuples - 1);
    all = {all.tuples + tuples, all.roots + roots};
  }
  return all;
}

InputGate::Served InputGate::serve_batch(QueuedInput& input, Frame& first, std::size_t most) {
  std::array<bh_row, most_rows_in_batch> rows;  // NOLINT(*-member-init): only the first are used
  most = std::clamp<std::size_t>(probe_.calls_before_due(), 1, most);
  const Frame* const end = input.channel->end();
  bh_row* row = rows.data();
  std::uint32_t link_counts = 0;
  Frame* frame = &first;
  for (const bh_row* last = row + most; row != last && frame != end; frame = frame->next(), ++row) {
    __builtin_prefetch(frame + 128);
    if (frame->words > 8) {
      __builtin_prefetch(frame + 128 + 8);
      for (std::uint32_t word = 16; word < std::min(frame->words, 64U); word += 8)
        __builtin_prefetch(frame + 128 + word);
    }
    row->origin = frame;
    row->time = BH_NO_TIME;
    if (frame->link_count == 0) {
      row->values = frame->values();
      continue;
    }
    if (frame->is_control()) break;
    row->values = frame->values();
    if (frame->has_stamp()) row->time = frame->stamp().time;
    link_counts |= frame->link_count;
  }
  const std::span batch(rows.data(), row);
  execute_rows(input.tuple, batch, (link_counts & Frame::stamp_flag) != 0);
  const std::size_t roots = (link_counts & ~Frame::stamp_flag) != 0 ? report(batch) : 0;
  input.channel->pop_until(frame);
  return {batch.size(), roots};
}

std::size_t InputGate::report(std::span<const bh_row> rows) {
  const std::size_t before = outbox_.queued_reports();
  // The tuples of one root follow each other, and their sum is best kept in a register.
  Link run{unreplayable, 0};
  for (const bh_row& row : rows) {
    for (const Link& link : origin_of(row).links()) {
      if (link.root != run.root) outbox_.report(std::exchange(run, {link.root, 0}));
      run.sum ^= link.sum;
    }
  }
  outbox_.report(run);
  return outbox_.queued_reports() - before;
}

inline void InputGate::execute_frame(InputTuple& input, const bh_value* values, Frame& frame) {
  if (frame.has_stamp()) [[unlikely]] {
    execute_stamped(input, values, frame.links(), frame.stamp());
  } else {
    execute(input, values, frame.links());
  }
}

void InputGate::execute_stamped(InputTuple& input, const bh_value* values, Links links,
                                Stamp stamp) {
  note_stamp();
  input.tuple.time = stamp.time;
  source_ = stamp.source;
  execute(input, values, links);
  source_ = nullptr;
}

void InputGate::execute_rows(InputTuple& input, std::span<const bh_row> rows, bool are_stamped) {
  if (are_stamped) note_stamp();
  if (states_.wants_prefetch()) states_.prefetch(key_.probe_rows(rows, input.key_fields));
  while (!rows.empty()) {
    const std::size_t most = entry_.execute_batch != nullptr ? probe_.calls_before_due() : 0;
    const std::size_t count = std::clamp<std::size_t>(most, 1, rows.size());
    if (most == 0) {
      execute_frame(input, rows.front().values, origin_of(rows.front()));
    } else {
      execute_batch(input, rows.first(count));
    }
    rows = rows.subspan(count);
  }
  key_.forget_rows();
}

void InputGate::execute_batch(InputTuple& input, std::span<const bh_row> rows) {
  probe_.count(rows.size());
  batch().tuple = &input.tuple;
  buffer_.begin_batch();
  // An emit names only its input's origin, so that has to tell a plain step's inputs apart.
  const bool is_judged_singly = effects_ != nullptr && effects_->is_plain_step() &&
                                std::ranges::adjacent_find(rows, {}, &bh_row::origin) != rows.end();
  for (const bh_row *row = rows.data(), *end = row + rows.size(); row != end;)
    row = call_for_batch(input, row, is_judged_singly ? row + 1 : end);
  buffer_.end_batch();
  key_.clear();
  batch().current = nullptr;
}

const bh_row* InputGate::call_for_batch(InputTuple& input, const bh_row* first, const bh_row* end) {
  input.tuple.values = first->values;
  input.tuple.time = first->time;
  batch().current = first;
  batch().end = end;
  key_.set(input);
  if (effects_ != nullptr) {
    unjudged_ = first;
    unjudged_emit_ = buffer_.size();
  }
  bh_status status = BH_OK;
  {
    const isolation::ContextScope scope(entry_.context);
    status = entry_.execute_batch(entry_.self);
  }
  const bh_row* last = current_row();
  if (effects_ != nullptr) judge_earlier_rows();
  unjudged_ = nullptr;
  if (status == BH_OK && !has_held_) {
    if (effects_ != nullptr) effects_->judge_success(links(), buffer_.size());
    key_.successes().add(last + 1 - first);
  } else {
    const std::uint64_t version = key_.version();
    key_.successes().add(last - first);
    end_other_call(status, version);
  }
  return last + 1;
}

void InputGate::judge_earlier_rows() {
  const std::span rows(std::exchange(unjudged_, current_row()), current_row());
  if (rows.empty()) return;
  const std::span emits = buffer_.rows();
  auto emit = emits.begin() + static_cast<std::ptrdiff_t>(unjudged_emit_);
  const auto end = effects_->is_plain_step() ? emits.end() : emit;
  for (const bh_row& row : rows) {
    if (emit == end || emit->origin != row.origin) {
      mark_effect(origin_of(row).links());
    } else {
      while (emit != end && emit->origin == row.origin) ++emit;
    }
  }
  effects_->forget_emits(emit - emits.begin());
}

void InputGate::call_observed(const bh_tuple& tuple) noexcept {
  const isolation::ContextScope server(nullptr);
  if (taps_inputs_) probe_.offer_to_tap(*tuple.stream, tuple.values, true);
  probe_.start_timing();
  call(tuple);
  probe_.stop_timing();
}

void InputGate::end_call(bh_status status) noexcept {
  if (status != BH_OK || has_held_) {
    end_other_call(status, key_.version());
    return;
  }
  key_.successes().add();
  effects_->judge_success(links_outside_batch(), 0);
}

void InputGate::end_other_call(bh_status status, std::uint64_t version) noexcept {
  const isolation::ContextScope server(nullptr);
  has_held_ = false;
  needs_end_call_ = effects_ != nullptr ? 1 : 0;
  other_calls_.add();
  key_.advance();
  if (effects_ != nullptr) effects_->judge_failure_or_hold(links(), buffer_.size(), version);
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

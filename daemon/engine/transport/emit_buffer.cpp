#include "daemon/engine/transport/emit_buffer.hpp"

#include "daemon/engine/transport/emitter.hpp"

namespace bulkhead::engine {

using isolation::this_thread;

EmitBuffer::EmitBuffer(bh_batch& batch, Emitter& emitter, Send send)
    : batch_(batch), emitter_(emitter), send_(std::move(send)) {}

void EmitBuffer::allocate() {
  for (const Output& output : emitter_.outputs())
    field_counts_.push_back(output.is_direct ? UINT32_MAX : output.stream->field_count);
  // For the default stream of a class that has none.
  field_counts_.push_back(UINT32_MAX);
  bytes_.reset(new char[most_rows_in_batch * (BH_ROW_BYTES + sizeof(bh_root))]);
  rows_.resize(most_rows_in_batch);
  batch_.next_row = rows_.data();
  batch_.end_row = rows_.data() + rows_.size();
  batch_.next_byte = bytes_.get();
  batch_.field_counts = field_counts_.data();
}

void EmitBuffer::begin_batch() {
  if (rows_.empty()) allocate();
  outer_sequence_ = this_thread.batch_sequence.load(std::memory_order_relaxed);
  this_thread.batch_sequence.store(&batch_.sequence, std::memory_order_relaxed);
  emitter_.set_in_batch(true);
  if (emitter_.takes_rows()) permit(detail::thread_pointer());
}

void EmitBuffer::end_batch() {
  close();
  emitter_.set_in_batch(false);
  this_thread.batch_sequence.store(outer_sequence_, std::memory_order_relaxed);
}

void EmitBuffer::permit(const void* thread) {
  std::atomic_ref(batch_.thread).store(thread, std::memory_order_relaxed);
  this_thread.emit_permit = thread != nullptr ? &batch_.thread : nullptr;
}

void EmitBuffer::send_rows() {
  const std::span rows(rows_.data(), size());
  // The bolts that run meanwhile are other tasks.
  const void* thread = batch_.thread;
  permit(nullptr);
  batch_.next_row = rows_.data();
  batch_.next_byte = bytes_.get();
  if (Probe& probe = emitter_.probe(); probe.is_observing()) {
    probe.leave_untimed([&] { send_(rows); });
  } else {
    send_(rows);
  }
  if (emitter_.takes_rows()) permit(thread);
}

}  // namespace bulkhead::engine

#include "daemon/engine/checkpoint/checkpoint_writer.hpp"

#include <fmt/core.h>

namespace bulkhead::engine {
namespace {

constexpr std::chrono::milliseconds write_retry_delay{100};
constexpr std::size_t write_buffer_bytes = 256 << 10;

}  // namespace

CheckpointWriter::CheckpointWriter(std::unique_ptr<PendingCheckpoint> checkpoint,
                                   CheckpointStore* store, RunControl& control, Trouble& trouble)
    : checkpoint_(std::move(checkpoint)),
      store_(store),
      control_(control),
      trouble_(trouble),
      thread_(control.clock(), [this] { run(); }) {}

void CheckpointWriter::run() {
  try {
    if (store_ != nullptr) write();
    for (const auto& part : checkpoint_->parts()) part->complete(*this);
    checkpoint_.reset();
    is_durable_ = true;
    control_.notify();
  } catch (const Interrupted&) {
    return;
  } catch (const std::exception& error) {
    control_.fail(fmt::format("a checkpoint could not be saved: {}", error.what()));
  }
}

void CheckpointWriter::write() {
  persist([this] { store_->begin(checkpoint_->is_full); });
  put_header(buffer_, checkpoint_->header);
  for (const auto& part : checkpoint_->parts()) part->write(*this);
  flush();
  store_->commit();
}

void CheckpointWriter::append(std::string_view bytes) {
  buffer_ += bytes;
  if (buffer_.size() >= write_buffer_bytes) flush();
}

void CheckpointWriter::flush() {
  persist([this] { store_->append(buffer_); });
  bytes_ += buffer_.size();
  buffer_.clear();
}

void CheckpointWriter::persist(const std::function<void()>& write) {
  Clock& clock = control_.clock();
  for (;;) {
    try {
      write();
      trouble_.set({}, clock.now());
      return;
    } catch (const std::runtime_error& error) {
      trouble_.set(fmt::format("waiting until a checkpoint can be written: {}", error.what()),
                   clock.now());
    }
    control_.notify();
    clock.sleep_for(write_retry_delay);
    if (control_.is_halted()) throw Interrupted{};
  }
}

}  // namespace bulkhead::engine

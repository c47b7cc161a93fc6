#include "daemon/engine/checkpoint/checkpoint_coordinator.hpp"

#include <algorithm>
#include <utility>

namespace bulkhead::engine {
namespace {

/// How long held tuples may hold the stream up, unless it is exactly-once.
constexpr std::chrono::milliseconds longest_rest{20};
/// How soon after a checkpoint a task that asks for the next one gets it, at the latest.
constexpr Duration early_interval = std::chrono::milliseconds(100);

class DatabasePart final : public CheckpointPart {
 public:
  explicit DatabasePart(DiskDatabase& database) : database_(database) {}

  void write(Output& /*out*/) override {}
  void complete(Output& /*out*/) override { database_.commit(); }

 private:
  DiskDatabase& database_;
};

}  // namespace

CheckpointCoordinator::CheckpointCoordinator(CheckpointOptions options, Dataflow& dataflow,
                                             RunControl& control, Log& log)
    : options_(std::move(options)),
      dataflow_(dataflow),
      control_(control),
      trouble_(log, "checkpoints are written again") {}

void CheckpointCoordinator::take_first(const Restored& restored) {
  id_ = restored.header.id;
  needs_full_ = restored.reshaped;
  take_and_wait(BH_INTERRUPTED);
  is_flowing_ = true;
}

Instant CheckpointCoordinator::poll() {
  if (writer_ && !writer_->is_durable()) {
    // What cannot be saved must not pile up.
    if (!paused_for_writer_ && !trouble().empty()) {
      paused_for_writer_ = true;
      dataflow_.pause_spouts();
    }
    return Instant::max();
  }
  commit();
  if (serve_requests()) return taken_;
  const Duration interval = options_.interval;
  const bool is_wanted = control_.requests().checkpoint;
  const Instant due = taken_ + (is_wanted ? std::min(interval / 10, early_interval) : interval);
  if (control_.clock().now() < due) return due;
  control_.take(&Requests::checkpoint);
  if (is_dirty()) {
    take(BH_INTERRUPTED);
    return taken_;
  }
  taken_ = control_.clock().now();
  return taken_ + interval;
}

bool CheckpointCoordinator::is_dirty() const {
  return dataflow_.is_dirty() ||
         (options_.database != nullptr && options_.database->wants_checkpoint());
}

void CheckpointCoordinator::request(CheckpointRequest request) {
  requests_.add(std::move(request));
  control_.notify();
}

bool CheckpointCoordinator::serve_requests() {
  served_ = requests_.take();
  if (served_.empty()) return false;
  take(BH_INTERRUPTED);
  return true;
}

void CheckpointCoordinator::answer_requests(CheckpointRequest::Result result) {
  for (const CheckpointRequest& request : std::exchange(served_, {})) request.done(result);
}

void CheckpointCoordinator::join() {
  writer_.reset();
  std::ranges::move(requests_.close(), std::back_inserter(served_));
  answer_requests(CheckpointRequest::Result::run_ended);
}

void CheckpointCoordinator::take_and_wait(std::uint32_t ending) {
  await_commit();
  take(ending);
  await_commit();
}

void CheckpointCoordinator::await_commit() {
  if (!writer_) return;
  control_.wait([this] { return writer_->is_durable(); });
  commit();
}

void CheckpointCoordinator::commit() {
  if (!writer_) return;
  if (options_.store != nullptr) {
    const std::lock_guard lock(summary_mutex_);
    summary_ = {id_, control_.clock().wall_time(), writer_->bytes(), pause_};
  }
  writer_.reset();
  answer_requests(was_at_rest_ ? CheckpointRequest::Result::consistent
                               : CheckpointRequest::Result::in_motion);
  dataflow_.commit(id_);
  if (std::exchange(paused_for_writer_, false)) dataflow_.resume();
}

void CheckpointCoordinator::take(std::uint32_t ending) {
  const Instant start = control_.clock().now();
  const bool at_rest = !is_flowing_ || ending == BH_FINISHED || bring_to_rest();
  was_at_rest_ = at_rest;
  ++id_;
  // A task may still use it after an interruption, until the run has halted.
  pending_ = std::make_unique<PendingCheckpoint>();
  // Tasks that were in motion may have gone on since they prepared.
  pending_->header = {id_, at_rest ? ending : std::uint32_t{BH_INTERRUPTED}, dataflow_.given_up(),
                      options_.run};
  pending_->holds_state = ending != BH_FINISHED && options_.store != nullptr;
  pending_->is_full = pending_->holds_state && (needs_full_ || options_.store->wants_full());
  needs_full_ = false;
  if (pending_->holds_state && options_.database != nullptr)
    pending_->add(std::make_unique<DatabasePart>(*options_.database));
  if (at_rest) {
    dataflow_.prepare_at_rest(*pending_);
    // After the last one, nothing may happen that it does not hold.
    if (ending == BH_INTERRUPTED) dataflow_.resume();
  } else {
    dataflow_.prepare_in_motion(*pending_);
  }
  taken_ = control_.clock().now();
  pause_ = taken_ - start;
  writer_ =
      std::make_unique<CheckpointWriter>(std::move(pending_), options_.store, control_, trouble_);
}

bool CheckpointCoordinator::bring_to_rest() {
  const bool is_requested = std::ranges::any_of(served_, &CheckpointRequest::wants_consistent_cut);
  const Duration rest = is_requested ? options_.longest_requested_rest : longest_rest;
  const Instant deadline =
      options_.needs_consistent_cut ? Instant::max() : control_.clock().now() + rest;
  dataflow_.pause_spouts();
  return dataflow_.drain(deadline);
}

std::string CheckpointCoordinator::trouble() const {
  std::string all = trouble_.text();
  if (options_.database != nullptr) append_trouble(all, options_.database->trouble());
  return all;
}

CheckpointSummary CheckpointCoordinator::summary() const {
  const std::lock_guard lock(summary_mutex_);
  return summary_;
}

}  // namespace bulkhead::engine

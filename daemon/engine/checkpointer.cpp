#include "daemon/engine/checkpointer.hpp"

#include <fmt/core.h>

namespace bulkhead::engine {
namespace {

using namespace std::chrono_literals;

/// How long held tuples may hold the stream up, unless it is exactly-once.
constexpr auto longest_rest = 20ms;
constexpr auto write_retry_delay = 100ms;

void thaw(Task& task) { task.freeze(false); }

}  // namespace

void Checkpointer::take_first(const Restored& restored) {
  id_ = restored.heading.id;
  whole_ = conductor_.on_all([](Task& task) { return task.end_start() ? 1 : 0; }) > 0 ||
           restored.reshaped;
  take_and_wait(BH_INTERRUPTED);
  begun_ = true;
}

std::uint64_t Checkpointer::sum(std::size_t end, std::uint64_t (Task::*count)() const) const {
  std::uint64_t total = 0;
  for (std::size_t vertex = 0; vertex < end; ++vertex) {
    for (const auto& task : network_.tasks_of(vertex)) total += (*task.*count)();
  }
  return total;
}

Clock::time_point Checkpointer::tend() {
  if (writer_.joinable() && !written_) {
    // What cannot be saved must not pile up.
    if (!summary().trouble.empty() && !std::exchange(holding_spouts_, true)) {
      conductor_.on_spouts([](Task& task) { task.freeze(true); });
    }
    return Clock::time_point::max();
  }
  commit();
  const auto interval = control_.options.settings.checkpoint_interval;
  const Clock::time_point due =
      taken_ + (control_.read().checkpoint_wanted ? std::min(interval / 10, 100ms) : interval);
  if (Clock::now() < due) return due;
  control_.signal([](Signals& signals) { signals.checkpoint_wanted = false; });
  if (sum(conductor_.size(), &Task::activity) != activity_) {
    take(BH_INTERRUPTED);
    return Clock::now();
  }
  return (taken_ = Clock::now()) + interval;
}

void Checkpointer::take_and_wait(std::uint32_t ending) {
  await_commit();
  take(ending);
  await_commit();
}

void Checkpointer::await_commit() {
  if (!writer_.joinable()) return;
  control_.wait([this](const Signals& signals) { return written_ || signals.failure; });
  if (!written_) throw Interrupted{};
  commit();
}

void Checkpointer::commit() {
  if (!writer_.joinable()) return;
  writer_.join();
  conductor_.on_all([id = id_](Task& task) { task.committed(id); });
  if (std::exchange(holding_spouts_, false)) conductor_.on_spouts(thaw);
}

void Checkpointer::take(std::uint32_t ending) {
  const Clock::time_point start = Clock::now();
  CheckpointStore* store = control_.options.store;
  only_heading_ = ending == BH_FINISHED || store == nullptr;
  whole_ = !only_heading_ && (whole_ || store->wants_whole());
  ++id_;
  parts_.resize(1);
  const bool at_rest = !begun_ || bring_to_rest();
  activity_ = sum(conductor_.size(), &Task::activity);
  const std::uint64_t given_up = control_.given_up;
  if (at_rest) {
    conductor_.on_all([this](Task& task) { save(task); });
    // After the last one, nothing may happen that it does not hold.
    if (ending == BH_INTERRUPTED) conductor_.on_all(thaw);
  } else {
    save_in_motion();
  }
  // Tasks that were in motion may have gone on since they saved.
  Heading{id_, at_rest || ending == BH_FINISHED ? ending : std::uint32_t{BH_INTERRUPTED}, given_up,
          control_.options.run}
      .write(parts_[0]);
  taken_ = Clock::now();
  {
    const std::lock_guard lock(mutex_);
    summary_.pause = taken_ - start;
  }
  written_ = false;
  writer_ = std::jthread([this, parts = std::exchange(parts_, {})] { write(parts); });
}

bool Checkpointer::bring_to_rest() {
  const Options& options = control_.options;
  const bool must = options.guarantee == config::Guarantee::exactly_once;
  const Clock::time_point start = Clock::now();
  const auto may_wait = [&] {
    Conductor::pause(start);
    if (!must) return Clock::now() < start + longest_rest;
    if (Clock::now() < start + 2 * options.settings.message_timeout) return true;
    throw std::runtime_error(
        "no checkpoint can be taken, since a bolt goes on holding untracked tuples");
  };
  const auto settle_and_freeze = [](BoltTask& task) {
    task.catch_up_and_flush();
    const std::size_t left = task.unsettled();
    task.freeze(left == 0);
    return left;
  };
  conductor_.on_spouts([](Task& task) { task.freeze(true); });
  do {
    // A spout can still emit from `ack` and `fail`.
    const std::uint64_t emitted = sum(conductor_.first_bolt(), &Task::emitted);
    conductor_.on_spouts([](Task&) {});
    for (std::size_t vertex = conductor_.first_bolt(); vertex < conductor_.size(); ++vertex) {
      while (conductor_.on_bolt(vertex, settle_and_freeze) > 0) {
        if (!may_wait()) return false;
      }
    }
    const std::size_t open = conductor_.on_spouts([](SpoutTask& task) { return task.catch_up(); });
    if (open == 0 && emitted == sum(conductor_.first_bolt(), &Task::emitted)) return true;
  } while (may_wait());
  return false;
}

void Checkpointer::save_in_motion() {
  conductor_.on_spouts([this](Task& task) { save(task); });
  conductor_.on_all(thaw);
  for (std::size_t vertex = conductor_.first_bolt(); vertex < conductor_.size(); ++vertex) {
    const Clock::time_point start = Clock::now();
    conductor_.on_bolt(vertex, [](BoltTask& task) {
      task.catch_up_and_flush();
      task.mark_held();
    });
    // What came out of an earlier bolt's state is in no checkpoint until it has had its effect.
    while (conductor_.on_bolt(vertex, [](BoltTask& task) {
      task.catch_up_and_flush();
      return task.marked_unreplayable();
    }) > 0) {
      if (Clock::now() >= start + control_.options.settings.message_timeout) {
        throw std::runtime_error(control_.graph.vertices[vertex].component.label() +
                                 " goes on holding a tuple that no spout can replay");
      }
      Conductor::pause(start);
    }
    conductor_.on_bolt(vertex, [this](Task& task) { save(task); });
  }
}

void Checkpointer::save(Task& task) {
  task.snapshot(id_);
  if (only_heading_) return;
  std::vector<std::string> own;
  task.states().save(own, whole_);
  const std::lock_guard lock(mutex_);
  std::ranges::move(own, std::back_inserter(parts_));
}

void Checkpointer::write(const std::vector<std::string>& parts) {
  const auto tell = [this](std::string trouble) {
    const std::lock_guard lock(mutex_);
    if (summary_.trouble == trouble) return;
    control_.surroundings.log({}, trouble.empty() ? host::Level::info : host::Level::error,
                              trouble.empty() ? "checkpoints are written again" : trouble);
    summary_.trouble = std::move(trouble);
  };
  CheckpointStore* store = control_.options.store;
  while (store != nullptr) {
    try {
      store->write(parts, whole_);
      break;
    } catch (const std::runtime_error& error) {
      tell(fmt::format("waiting until a checkpoint can be written: {}", error.what()));
      control_.raise(&Signals::news);
      std::this_thread::sleep_for(write_retry_delay);
      if (control_.halted) return;
    }
  }
  tell({});
  whole_ = false;
  if (store != nullptr) {
    const std::lock_guard lock(mutex_);
    summary_ = {id_, read_wall_time(), 0, summary_.pause};
    for (const std::string& part : parts) summary_.bytes += part.size();
  }
  written_ = true;
  control_.raise(&Signals::news);
}

CheckpointSummary Checkpointer::summary() const {
  const std::lock_guard lock(mutex_);
  return summary_;
}

}  // namespace bulkhead::engine

#pragma once

#include <list>

#include "daemon/engine/task.hpp"

namespace bulkhead::engine {

class BoltTask final : public Task {
 public:
  explicit BoltTask(const TaskSetup& setup);

  void add_sender(const Task& sender) { senders_.insert(&sender); }
  void add_input(const Source& source, Channel& channel) { inputs_.push_back({source, &channel}); }

  void open() override;
  bool end_start() override;
  void begin() override;
  void take_turn() override;
  bool serve_inputs() override;
  [[nodiscard]] std::size_t unsettled() const override { return held_ + Task::unsettled(); }

  /// Runs the bolt on one tuple. Its failure goes to the roots, and never to the caller.
  void execute(const Source& source, const bh_value* values, Links links) {
    const bh_tuple tuple{sizeof(bh_tuple), source.task_index, values, source.stream};
    executed_.add();
    key_ = {values, source.key, executed_.get()};
    input_ = &tuple;
    links_ = links;
    const bool is_timed = stopwatch_.is_due();
    if (is_timed) [[unlikely]]
      observe_input();
    try {
      bolt_->execute(tuple);
    } catch (const std::exception& error) {
      fail_and_block(links, error.what());
    }
    if (is_timed) [[unlikely]]
      stop_timing();
    key_.values = nullptr;
    input_ = nullptr;
    links_ = {&unanchored_, 1};
  }

  /// Executes all that is published to it, and flushes if it has had input since the last time.
  void catch_up_and_flush();
  void finish();

  /// Notes which tuples it holds now.
  void mark_held();
  /// How many of those it still holds that no spout could replay.
  [[nodiscard]] std::size_t marked_unreplayable() const;
  /// Inside `execute`, what the input is linked to. A signal handler may call it.
  [[nodiscard]] std::span<const Link> executing() const {
    return input_ != nullptr ? links_ : Links();
  }

  // Any thread may call these three.
  void add_statistics(Statistics& total) override;
  [[nodiscard]] std::set<std::uint64_t> held_roots() const;
  /// In batches.
  [[nodiscard]] std::uint64_t backlog() const;

  void emit(Values values) override { send(check(0, values), links_); }
  void emit_with(const bh_emit& request) override;
  std::unique_ptr<bh_held> hold() override;
  void reset_timeout() override;
  void tick_every(std::chrono::milliseconds period) override;

 private:
  class Held;

  struct Input {
    Source source;
    Channel* channel;
  };

  host::Component* component() override { return bolt_.get(); }
  void observe_input();
  void reset_timeouts(std::span<const Link> links) const;

  std::unique_ptr<host::Bolt> bolt_;
  std::vector<Input> inputs_;
  const bh_tuple* input_ = nullptr;
  Link unanchored_{unreplayable, 0};
  Links links_{&unanchored_, 1};  ///< what a plain emit is anchored to
  std::uint64_t flushed_at_ = 0;
  Clock::time_point next_tick_ = Clock::time_point::max();
  Clock::duration tick_period_;
  std::atomic<std::size_t> held_{0};
  std::uint64_t marked_ = 0;

  mutable std::mutex holding_mutex_;
  std::list<const Held*> holding_;
};

}  // namespace bulkhead::engine

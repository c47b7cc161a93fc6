// An executor is one thread that runs tasks: either task i of every component that shares threads,
// or a single task.
#pragma once

#include "daemon/engine/runtime/run_context.hpp"
#include "daemon/engine/time/thread.hpp"

namespace bulkhead::engine {

class Task;

class Executor {
 public:
  explicit Executor(RunContext& context);

  /// In graph order, before `start`.
  void add(Task& task) { tasks_.push_back(&task); }
  void start();
  /// Once the run is halted: waits for the thread, which closes its tasks.
  void join() { thread_.reset(); }

  Doorbell& bell() { return idler_.bell(); }
  /// Runs `step` on the executor, between turns. It counts in RunContext::open_steps until all that
  /// it emitted is published.
  void submit(std::function<void()> step);

  /// The calling thread's, or null. A signal handler may call it.
  static const Executor* current();
  [[nodiscard]] const RunContext& context() const { return context_; }
  [[nodiscard]] const std::vector<Task*>& tasks() const { return tasks_; }
  /// The task whose own code the thread is running, or null. Any thread may call it.
  [[nodiscard]] Task* busy_task() const;
  /// Whether it is in a long wait, and none of its tasks needs a checkpoint. Any thread may call
  /// it.
  [[nodiscard]] bool rests_clean() const { return rests_clean_; }

  // The rest is for the executor's own thread.

  Outbox& outbox() { return outbox_; }
  /// When this turn began.
  [[nodiscard]] Instant now() const { return now_; }
  /// The same in milliseconds since 1970.
  [[nodiscard]] std::uint64_t wall_time() const { return wall_time_; }
  /// Asks for another turn by then.
  void turn_by(Instant time) { next_turn_ = std::min(next_turn_, time); }
  void turn_again() { next_turn_ = Instant::min(); }

 private:
  void run();
  void run_steps();
  void wait_for_next_turn();
  bool serve_after(std::size_t vertex);

  Idler idler_;
  Outbox outbox_;
  RunContext& context_;
  std::vector<Task*> tasks_;
  Instant now_;
  std::uint64_t wall_time_ = 0;
  Instant next_turn_;
  std::atomic<bool> rests_clean_{false};
  std::mutex steps_mutex_;
  std::vector<std::function<void()>> steps_;
  std::optional<Thread> thread_;
};

}  // namespace bulkhead::engine

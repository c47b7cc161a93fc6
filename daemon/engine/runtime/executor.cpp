#include "daemon/engine/runtime/executor.hpp"

#include "daemon/engine/runtime/task.hpp"

namespace bulkhead::engine {
namespace {

/// Shorter waits come too often to look at every task before each.
constexpr Duration long_wait = std::chrono::milliseconds(100);

constinit thread_local const Executor* current_executor = nullptr;

}  // namespace

Executor::Executor(RunContext& context)
    : idler_(context.control.clock(), context.options.settings.spin),
      outbox_(context.control, idler_, std::bind_front(&AckRouter::report, &context.acks.router),
              std::bind_front(&Executor::serve_after, this)),
      context_(context) {}

const Executor* Executor::current() { return current_executor; }

void Executor::start() {
  thread_.emplace(context_.control.clock(),
                  [this] { context_.host.host_thread([this] { run(); }); });
}

void Executor::submit(std::function<void()> step) {
  ++context_.open_steps;
  {
    const std::lock_guard lock(steps_mutex_);
    steps_.push_back(std::move(step));
  }
  bell().ring();
}

Task* Executor::busy_task() const {
  // Calls only lead forward, so the last task that is in one is the innermost.
  for (std::size_t i = tasks_.size(); i-- > 0;) {
    if (outbox_.is_blocked(tasks_[i]->id().vertex)) break;
    if (tasks_[i]->is_in_call()) return tasks_[i];
  }
  return nullptr;
}

void Executor::run() {
  current_executor = this;
  Clock& clock = context_.control.clock();
  while (!context_.control.is_halted()) {
    now_ = clock.now();
    wall_time_ = clock.wall_time();
    next_turn_ = Instant::max();
    for (Task* task : tasks_) task->begin_turn();
    run_steps();
    for (Task* task : tasks_) task->take_turn();
    outbox_.publish();
    if (next_turn_ > now_ && !context_.control.is_halted()) wait_for_next_turn();
  }
  for (Task* task : tasks_) task->close();
}

void Executor::wait_for_next_turn() {
  const bool is_clean =
      next_turn_ >= now_ + long_wait && std::ranges::none_of(tasks_, &Task::needs_checkpoint);
  if (is_clean) rests_clean_ = true;
  idler_.wait_until(next_turn_);
  if (is_clean) rests_clean_ = false;
}

void Executor::run_steps() {
  std::vector<std::function<void()>> steps;
  {
    const std::lock_guard lock(steps_mutex_);
    steps.swap(steps_);
  }
  for (const auto& step : steps) {
    step();
    outbox_.publish();
    context_.count_down(context_.open_steps);
  }
}

bool Executor::serve_after(std::size_t vertex) {
  bool served = false;
  for (Task* task : tasks_) served |= task->id().vertex > vertex && task->serve_inputs();
  return served;
}

}  // namespace bulkhead::engine

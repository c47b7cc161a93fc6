// Keeps one topology running: places it in a worker, holds it to its deadlines, and decides what
// follows each time that it leaves one.
#pragma once

#include "daemon/logs/entry.hpp"
#include "daemon/supervisor/deployment.hpp"
#include "daemon/supervisor/status.hpp"

namespace bulkhead::supervisor {

class Worker;
class WorkerPool;

class Job {
 public:
  /// Which failures lead to another attempt.
  enum class Retry : std::uint8_t { never, once_up, always };

  /// None may destroy the job.
  struct Listener {
    std::function<void(const logs::Entry&)> log;
    /// The state has changed, or something else that is worth recording.
    std::function<void()> changed;
    std::function<void(const nlohmann::json& tuple)> tapped = [](const auto&) {};
  };

  /// The job updates `status`, which must outlive it. Destroy it only once it is over or stopped,
  /// or when the event loop has ended.
  Job(WorkerPool& pool, Deployment deployment, Status& status, Retry retry, Listener listener);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job();

  [[nodiscard]] const Deployment& deployment() const { return deployment_; }
  [[nodiscard]] const Status& status() const { return status_; }
  /// What its worker uses and may use, or null.
  [[nodiscard]] nlohmann::json resources() const;
  [[nodiscard]] const config::Masks& secret_masks() const { return secret_masks_; }

  void start();
  /// Drains, and has the bolts finish.
  void finish();
  /// These two tell the worker what the status says is wanted.
  void apply_activity();
  void apply_log_level();
  /// Tells the worker that dead letters have been cleared, or are to be replayed.
  void apply_dead_letters();
  /// Asks for the component's next `count` tuples, in place of any that are still owed.
  void tap(const std::string& component, std::size_t count);
  void trigger(const std::string& pipeline);
  /// Drains, and calls `stopped` within `timeout`, when none of its code runs any more.
  void stop(std::chrono::milliseconds timeout, EventLoop::Callback stopped);

  // What its worker tells it.

  /// The order that starts it.
  [[nodiscard]] protocol::Assignment assignment() const;
  void log(logs::Entry entry) const;
  [[nodiscard]] std::string without_secrets(std::string text) const {
    return config::conceal(std::move(text), secret_masks_);
  }
  void take_event(const nlohmann::json& event);
  void take_stuck_report(FaultReport report, bool still_stuck);
  /// It has to leave the worker within `time`, and goes on in another.
  void evict(std::chrono::milliseconds time, std::string_view why);
  void take_crash(const FaultReport& report, bool in_shared_worker);
  void left_worker();

 private:
  using Clock = std::chrono::steady_clock;

  /// What is known of the current stay in a worker.
  struct Attempt {
    std::optional<Clock::time_point> up_since;
    std::optional<Clock::time_point> must_leave_by;
    bool loading = false;
    bool finished = false;
    bool overran = false;
    bool has_ended = false;
    bool has_told_repeats = false;
    bool is_refused = false;  ///< no restart can help
    bool rewound = false;
    bool is_outage = false;  ///< it has rewound, and nothing was getting through
    std::string failure;
    std::string interruption;  ///< the reason, if it leaves through no fault of its own
  };

  void order(std::string_view op, nlohmann::json details);
  [[nodiscard]] int log_level() const;
  /// As a status may show it.
  [[nodiscard]] std::string shown(std::string text) const;
  [[nodiscard]] protocol::Setback shown(protocol::Setback setback) const;
  [[nodiscard]] FaultReport shown(FaultReport report) const;
  void leave_within(std::chrono::milliseconds time);
  void expect_within(std::chrono::milliseconds time, std::string failure);
  void expect_load();
  void note_repeats(const std::string& text);
  void take_up();
  void take_end(const nlohmann::json& event);
  void abandon();
  void go_alone(std::string_view why);
  [[nodiscard]] bool was_healthy() const;
  void tell_stopped();
  [[nodiscard]] std::chrono::milliseconds time_for_neighbours() const;
  void handle_failure();
  [[nodiscard]] std::chrono::milliseconds restart_delay(std::uint32_t in_a_row) const;
  void restart_after(std::chrono::milliseconds delay, std::string reason);
  void change(State state, std::string reason = {});

  WorkerPool& pool_;
  Deployment deployment_;
  Status& status_;
  Retry retry_;
  Listener listener_;
  Worker* worker_ = nullptr;
  config::Secrets secrets_;
  config::Masks secret_masks_;
  Attempt attempt_;
  std::uint32_t failures_in_a_row_ = 0;
  std::uint32_t outages_in_a_row_ = 0;
  std::uint32_t unexplained_ends_ = 0;
  std::optional<FaultReport> task_crash_;  ///< for the next worker to put on record
  bool finishing_ = false;
  bool stopping_ = false;
  std::vector<EventLoop::Callback> when_stopped_;
  EventLoop::Watch timer_;
  EventLoop::Watch leave_timer_;
};

}  // namespace bulkhead::supervisor

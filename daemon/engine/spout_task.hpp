#pragma once

#include "daemon/engine/pending_table.hpp"
#include "daemon/engine/task.hpp"

namespace bulkhead::engine {

class SpoutTask final : public Task {
 public:
  /// Takes the next number in the control's list of spouts.
  explicit SpoutTask(const TaskSetup& setup);

  void open() override;
  void begin() override;
  void take_turn() override;
  [[nodiscard]] std::size_t unsettled() const override {
    return pending_.size() + Task::unsettled();
  }
  /// It is not polled again, and still hears of its open roots.
  void deactivate();

  // Any thread may call these two, and they never wait for the spout.
  void receive_reports(std::span<const Link> reports);
  void receive_failure(Root root, std::string_view component, std::string_view reason);

  void emit(Values values) override;
  void emit_with(const bh_emit& request) override;
  std::unique_ptr<bh_held> hold() override;
  void wake() override;

 private:
  struct Failure {
    Root root;
    std::string_view component;
    std::string reason;
  };

  host::Component* component() override { return spout_.get(); }
  void read_mail();
  void expire_roots();
  void deliver_acks();
  void deliver_failure(std::uint64_t id, const bh_failure& failure);
  void poll();
  void signal_progress(bool emitted);

  std::unique_ptr<host::Spout> spout_;
  PendingTable pending_;
  std::vector<std::uint64_t> completed_;
  std::vector<Link> reports_in_hand_;
  bool active_ = false;
  bool done_ = false;
  bool counted_open_ = true;
  Clock::time_point next_poll_;
  Clock::duration idle_delay_{};
  Clock::time_point next_epoch_;
  Clock::time_point next_flush_;
  Clock::duration flush_delay_{};

  alignas(64) std::atomic<bool> woken_{false};
  std::mutex mail_mutex_;
  std::vector<Link> reports_;
  std::vector<Failure> failures_;
};

}  // namespace bulkhead::engine

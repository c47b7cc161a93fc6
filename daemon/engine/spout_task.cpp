#include "daemon/engine/spout_task.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace bulkhead::engine {
namespace {

using namespace std::chrono_literals;

/// A root's age is counted in epochs that its spout has seen pass. That takes no clock read for
/// each tuple, and time in which the spout's own thread was held up does not count.
constexpr int epochs_per_timeout = 8;

Clock::duration doubled(Clock::duration delay, Clock::duration least, Clock::duration most) {
  return std::clamp(2 * delay, least, most);
}

}  // namespace

SpoutTask::SpoutTask(const TaskSetup& setup) : Task(setup), pending_(control_.spouts.size()) {
  if (control_.spouts.size() == unreplayable.spout) {
    throw std::runtime_error(
        fmt::format("a topology can have at most {} spout tasks", control_.spouts.size()));
  }
  control_.spouts.push_back(this);
  control_.signal([](Signals& signals) { ++signals.open_spouts; });
}

void SpoutTask::open() {
  essential("open", [this] {
    spout_ = control_.surroundings.make_spout(id_, *this);
    spout_->open();
  });
}

void SpoutTask::begin() {
  running_ = active_ = true;
  essential("activate", [this] { spout_->activate(); });
}

void SpoutTask::deactivate() {
  if (std::exchange(active_, false)) essential("deactivate", [this] { spout_->deactivate(); });
}

void SpoutTask::take_turn() {
  if (!running_) return;
  run_posted();
  read_mail();
  expire_roots();
  deliver_acks();
  if (woken_.exchange(false)) next_poll_ = {};
  const bool may_poll = running_ && active_ && !done_ && pending_.size() < definition_.max_pending;
  if (may_poll && lane_.now() >= next_poll_) poll();
  if (may_poll) lane_.turn_by(next_poll_);
  if (pending_.size() > 0) lane_.turn_by(next_epoch_);
  signal_progress(may_poll);
}

void SpoutTask::poll() {
  host::Poll result = host::Poll::more;
  essential("next_tuple", [&] {
    for (Pace pace; result == host::Poll::more && running_ &&
                    pending_.size() < definition_.max_pending && pace.more();) {
      result = spout_->next_tuple();
      if (result == host::Poll::more) idle_delay_ = {};
      if (!completed_.empty()) deliver_acks();
    }
  });
  if (result == host::Poll::idle) {
    idle_delay_ = doubled(idle_delay_, 50us, 25ms);
    next_poll_ = Clock::now() + idle_delay_;
  } else if (result == host::Poll::done) {
    done_ = true;
    control_.signal([](Signals& signals) { signals.flush_wanted = true; });
  }
}

void SpoutTask::signal_progress(bool polled) {
  if (const bool open = !done_ || pending_.size() > 0; open != counted_open_) {
    counted_open_ = open;
    control_.signal([&](Signals& signals) { signals.open_spouts += open ? 1 : -1; });
  }
  // The roots that a stalled spout waits for may sit in a bolt's batch. The request is repeated,
  // since an asynchronous bolt may pass more on to that one after a flush.
  if (polled || !active_ || pending_.size() == 0) {
    flush_delay_ = {};
    return;
  }
  if (flush_delay_ == 0s || lane_.now() >= next_flush_) {
    if (flush_delay_ > 0s) control_.signal([](Signals& signals) { signals.flush_wanted = true; });
    flush_delay_ = doubled(flush_delay_, 1ms, 100ms);
    next_flush_ = lane_.now() + flush_delay_;
  }
  lane_.turn_by(next_flush_);
}

void SpoutTask::read_mail() {
  std::vector<Failure> failures;
  reports_in_hand_.clear();
  {
    const std::lock_guard lock(mail_mutex_);
    failures.swap(failures_);
    reports_in_hand_.swap(reports_);
  }
  for (const Failure& failure : failures) {
    if (const auto id = pending_.drop(failure.root)) {
      deliver_failure(
          *id, {sizeof(bh_failure), 0, host::text(failure.component), host::text(failure.reason)});
    }
  }
  for (const Link& report : reports_in_hand_) {
    if (const auto id = pending_.add(report)) completed_.push_back(*id);
  }
  // A spout may be idle only because it waits for these.
  if (!completed_.empty()) next_poll_ = {};
}

void SpoutTask::expire_roots() {
  if (lane_.now() < next_epoch_) return;
  const Clock::duration timeout = control_.options.settings.message_timeout;
  next_epoch_ = lane_.now() + timeout / epochs_per_timeout;
  for (const std::uint64_t id : pending_.age(epochs_per_timeout)) {
    const std::string reason =
        fmt::format("not acked within {} s", std::chrono::duration<double>(timeout).count());
    complain(host::Level::warn, "a tuple timed out: " + reason);
    deliver_failure(id, {sizeof(bh_failure), 1, host::text(""), host::text(reason)});
  }
}

void SpoutTask::deliver_acks() {
  essential("ack", [this] {
    // By index, since `ack` may emit and so add to the list.
    for (std::size_t i = 0; i < completed_.size() && running_; ++i) {
      acked_.add();
      spout_->ack(completed_[i]);
    }
  });
  completed_.clear();
}

void SpoutTask::deliver_failure(std::uint64_t id, const bh_failure& failure) {
  ++failed_;
  done_ = false;
  next_poll_ = {};
  idle_delay_ = {};
  if (running_) essential("fail", [&] { spout_->fail(id, failure); });
}

void SpoutTask::receive_reports(std::span<const Link> reports) {
  {
    const std::lock_guard lock(mail_mutex_);
    reports_.insert(reports_.end(), reports.begin(), reports.end());
  }
  lane_.bell().ring();
}

void SpoutTask::receive_failure(Root root, std::string_view component, std::string_view reason) {
  {
    const std::lock_guard lock(mail_mutex_);
    if (!failures_.empty() && failures_.back().root == root) return;
    failures_.push_back({root, component, std::string(reason)});
  }
  lane_.bell().ring();
}

void SpoutTask::emit(Values values) { send(0, values, check(0, values), {}); }

void SpoutTask::emit_with(const bh_emit& request) {
  if (request.anchor_count > 0) throw std::runtime_error("a spout's emits have no anchors");
  const Values values(request.values, request.value_count);
  const std::size_t size = check(request.stream, values);
  const bool wants_ack = (request.flags & BH_EMIT_TRACKED) != 0;
  if (!wants_ack || control_.options.guarantee == config::Guarantee::at_most_once) {
    send(request.stream, values, size, {});
    if (wants_ack) completed_.push_back(request.id);
    return;
  }
  Link link{pending_.open(request.id), 0};
  send(request.stream, values, size, {&link, 1});
  if (const auto id = pending_.add(link)) completed_.push_back(*id);
}

std::unique_ptr<bh_held> SpoutTask::hold() {
  throw std::runtime_error("a spout has no input to hold");
}

void SpoutTask::wake() {
  woken_ = true;
  lane_.bell().ring();
}

}  // namespace bulkhead::engine

#include "daemon/engine/acking/acker.hpp"

#include "daemon/engine/time/time_slice.hpp"

namespace bulkhead::engine {
namespace {

using config::Guarantee;

/// A root's age is counted in epochs that its spout has seen pass. That takes no clock read for
/// each tuple, and time in which the spout's own thread was held up does not count.
constexpr int epochs_per_timeout = 8;
/// So many failures without a success are an outage, and the rewind waits for no more.
constexpr std::size_t most_failures_before_rewind = 1000;

}  // namespace

Acker::Acker(const Setup& setup)
    : tracker_(setup.context.router.add_spout(setup.bell)),
      is_at_most_once_(setup.context.guarantee == Guarantee::at_most_once),
      retries_on_(setup.context.guarantee == Guarantee::exactly_once),
      setup_(setup),
      poison_records_({setup.component.id.text, setup.task_index, setup.context.poison_records,
                       [this] { return open_roots() == 0 && !retries_.owes_acks(); },
                       setup.context.passed}),
      retries_({setup.component.tries, setup.context.settings.lone_record_timeout, setup.emitter,
                setup.states, setup.sources, setup.context.masks, setup.dead_letters, setup.log,
                setup.context.failing_records, [this](std::uint64_t id) { release(id); }}),
      deferred_([this](std::vector<std::uint64_t>& ids) { setup_.spout.deliver_acks(ids); }) {}

void Acker::enable_retries(std::uint32_t tries) {
  if (open_roots() > 0) throw std::runtime_error("retries can be enabled only before any emit");
  retries_on_ = true;
  if (tries > 0) retries_.set_tries(std::min(tries, UINT32_MAX / 4));
}

void Acker::emit_tracked(const OutputTuple& tuple, std::uint64_t id, Position position) {
  const PoisonRecord* poison =
      poison_records_.has_known() ? poison_records_.reach(position.text()) : nullptr;
  if (poison != nullptr && (poison->skip || poison->tries >= retries_.tries())) {
    setup_.control.request(&Requests::checkpoint);
    emit_retry(add_to_retries(tuple, id, position, setup_.emitter.stamp().time));
  } else if (is_at_most_once_) {
    setup_.emitter.send(tuple, {});
    complete_untracked(id);
  } else {
    track(id, position, tuple, [&](Links links) { setup_.emitter.send(tuple, links); });
  }
}

void Acker::dead_letter(const OutputTuple& tuple, std::uint64_t id, Position position,
                        std::string_view reason) {
  retries_.give_up_for(add_to_retries(tuple, id, position), std::string(reason));
}

Retries::Key Acker::add_to_retries(const OutputTuple& tuple, std::uint64_t id, Position position,
                                   std::int64_t time) {
  const bh_stream& stream = *setup_.emitter.outputs()[tuple.stream].stream;
  return retries_.add({.tuple = StoredTuple::of(stream, tuple.values, tuple.direct_to),
                       .position = position,
                       .spout_id = id,
                       .time = time});
}

void Acker::emit_retries(Instant now, std::size_t limit) {
  for (TimeSlice slice(setup_.control.clock()); open_roots() < limit && slice.has_time();) {
    const auto key = retries_.take_due(now);
    if (!key) return;
    emit_retry(*key);
  }
}

void Acker::emit_retry(Retries::Key key) {
  const Position position = retries_.record(key).position;
  const PoisonRecord* poison =
      poison_records_.has_known() ? poison_records_.reach(position.text()) : nullptr;
  if (poison != nullptr && !retries_.apply(key, *poison)) return;
  const auto attempt = retries_.next_attempt(key);
  if (!attempt) return;
  try {
    setup_.spout.stamp_retry(attempt->tuple, retries_.record(key));
  } catch (const std::runtime_error& error) {
    retries_.give_up_for(key, error.what());
    return;
  }
  Link link{tracker_.open(key, position), 0};
  tracker_.find(link.root)->is_retry = true;
  setup_.emitter.send(attempt->tuple, Links(&link, 1));
  add_report(link);
}

void Acker::update(Instant now) {
  now_ = now;
  setup_.context.router.collect(tracker_.spout(), mail_);
  for (const Root root : mail_.resets) tracker_.reset_timeout(root);
  for (const AckMail::FailedPart& part : mail_.failures) add_failure(part);
  for (const Link& report : mail_.reports) add_report(report);
  if (now >= next_epoch_) expire_roots();
  retries_.update(now);
}

inline void Acker::add_report(const Link& link) {
  AckTracker::OpenRoot* open = tracker_.find(link.root);
  if (open == nullptr || !open->is_open) return;
  open->sum ^= link.sum;
  open->has_effect |= link.root.has_effect != 0;
  if (open->sum != 0) return;
  if (open->is_retry || open->has_failed) [[unlikely]] {
    complete_unusual(link.root);
  } else {
    succeed(link.root, open->id);
  }
}

void Acker::complete_unusual(Root root) {
  const AckTracker::OpenRoot open = *tracker_.find(root);
  if (open.has_failed) {
    fail(root, failed_slots_.extract(root.slot).mapped(), open.has_effect);
    return;
  }
  tracker_.close(root);
  successes_.add();
  if (const auto id = retries_.succeeded(open.id)) completed_.push_back(*id);
}

void Acker::add_failure(const AckMail::FailedPart& part) {
  AckTracker::OpenRoot* open = tracker_.find(part.link.root);
  if (open == nullptr || !open->is_open) return;
  if (setup_.context.guarantee != Guarantee::exactly_once) {
    fail(part.link.root, part.failure, false);
    return;
  }
  open->has_failed = true;
  failed_slots_.emplace(static_cast<std::uint32_t>(part.link.root.slot), part.failure);
  add_report(part.link);
}

void Acker::expire_roots() {
  next_epoch_ = now_ + Duration(setup_.context.settings.message_timeout) / epochs_per_timeout;
  const std::vector<Root> expired = tracker_.age(epochs_per_timeout);
  if (expired.empty()) return;
  std::vector<Failure> failures = setup_.spout.explain_timeouts(expired);
  for (std::size_t i = 0; i < expired.size(); ++i) {
    Failure& failure = failures[i];
    setup_.log.write_throttled(host::Level::warn, "a tuple timed out: " + failure.reason);
    failure.timed_out = true;
    failure.successes = {&successes_};
    failure.successes_before = successes_.get();
    if (auto earlier = failed_slots_.extract(expired[i].slot))
      failure = std::move(earlier.mapped());
    // Part of its tree is still on its way.
    fail(expired[i], failure, setup_.context.guarantee == Guarantee::exactly_once);
  }
}

void Acker::fail(Root root, const Failure& failure, bool may_have_effect) {
  const AckTracker::OpenRoot open = *tracker_.find(root);
  tracker_.close(root);
  failures_.add();
  if (may_have_effect) {
    const bool is_suspect = open.is_retry && retries_.record(open.id).is_known_bad(failure);
    if (open.is_retry) --setup_.context.failing_records;
    poison_records_.add_failure(open.position.text(), failure, is_suspect);
    setup_.context.needs_rewind = true;
    setup_.control.notify();
  } else if (open.is_retry) {
    retries_.failed(open.id, failure, now_);
  } else if (retries_on_) {
    const auto [tuple, time] = tracker_.copy_of(root);
    retries_.failed(add_to_retries(tuple, open.id, open.position, time), failure, now_);
  } else {
    mark_.note_failure(open.id, now_);
    setup_.spout.deliver_failure(open.id, failure);
  }
}

void Acker::deliver_acks() {
  const AckContext& context = setup_.context;
  mark_.note_acks(completed_);
  if (!is_rewinding_ && context.keeps_checkpoints && context.bolts_have_state &&
      !is_at_most_once_) {
    deferred_.add(completed_);
    completed_.clear();
  } else {
    setup_.spout.deliver_acks(completed_);
  }
}

void Acker::release(std::uint64_t id) {
  if (!is_rewinding_ && setup_.context.keeps_checkpoints) {
    deferred_.add({&id, 1});
  } else {
    completed_.push_back(id);
  }
}

void Acker::hand_over_to_state() {
  if (setup_.context.keeps_checkpoints) retries_.take_over();
}

bool Acker::is_saturated() const {
  return (!retries_.queue().empty() && retries_.queue().is_full()) ||
         poison_records_.failure_count() >= most_failures_before_rewind;
}

const Position* Acker::position_of(Root root) const {
  const AckTracker::OpenRoot* open = tracker_.find(root);
  return open != nullptr ? &open->position : nullptr;
}

}  // namespace bulkhead::engine

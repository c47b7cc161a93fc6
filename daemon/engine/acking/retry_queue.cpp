#include "daemon/engine/acking/retry_queue.hpp"

namespace bulkhead::engine {
namespace {

constexpr Duration first_retry_delay = std::chrono::milliseconds(10);
constexpr Duration longest_retry_delay = std::chrono::seconds(10);
/// A shorter streak of failures is not worth telling of.
constexpr Duration shortest_outage = std::chrono::seconds(1);
constexpr std::size_t most_waiting_records = 10'000;
/// After each of the longest delays so many more may wait, in case a long run of bad records ends.
constexpr std::size_t extra_records_per_step = 1000;
constexpr std::size_t most_waiting_bytes = 256 << 20;

std::size_t memory_for(const FailedRecord& record) {
  return sizeof record + flat_size(record.tuple.values());
}

}  // namespace

RetryQueue::Key RetryQueue::add(FailedRecord record, std::optional<Key> key) {
  const Key chosen = key.value_or(last_key_ + 1);
  last_key_ = std::max(last_key_, chosen);
  bytes_ += memory_for(record);
  records_.emplace(chosen, std::move(record));
  return chosen;
}

void RetryQueue::note_failure(Key key, const Failure& failure, Instant now) {
  FailedRecord& record = records_.at(key);
  leave_streak(key, record);
  Streak& streak = streaks_[failure.successes];
  if (failure.successes_before > streak.successes_before) {
    end_streak(streak);
    streak.successes_before = failure.successes_before;
  }

  bool follows_success = false;
  if (record.first_failure && record.last_failure) {
    const Failure& first = *record.first_failure;
    const Failure& last = *record.last_failure;
    follows_success = last.successes == failure.successes
                          ? failure.successes_before > last.successes_before
                          : last.is_followed_by_success();
    const bool was_outage = streaks_[first.successes].known_outage == first.successes_before;
    const bool is_other_fault =
        last.component != failure.component || last.timed_out != failure.timed_out;
    if (!record.is_diverted && (was_outage || is_other_fault)) {
      record.attempts = 0;
      record.is_suspect = false;
      record.first_failure.reset();
      follows_success = false;
    }
  }
  if (!record.first_failure) {
    record.first_failure = failure;
    record.failing_since = now;
  }
  record.last_failure = failure;

  // A timeout says nothing against a record, which may only have waited in a queue.
  if (!failure.timed_out) {
    record.is_suspect = record.is_known_bad(failure) || follows_success;
    const bool counts = record.attempts == 0 || follows_success ||
                        (record.is_suspect && !streak.looks_like_outage());
    if (counts) ++record.attempts;
    record.failed_in = failure.component;
    record.error = failure.reason;
  }
  // The news of a failure may come after that of the success which has ended its streak.
  const bool is_past = failure.successes_before < streak.successes_before;
  if (is_past || (record.is_suspect && !failure.timed_out)) return;
  if (streak.first_failures.empty() && streak.backoff == Duration{}) streak.since = now;
  streak.first_failures.insert(key);
}

void RetryQueue::wait(Key key, Instant now) {
  const FailedRecord& record = records_.at(key);
  Streak& streak = streaks_[record.last_failure ? record.last_failure->successes : Successes{}];
  if (!streak.first_failures.contains(key) && !streak.looks_like_outage()) {
    const Duration delay = first_retry_delay * (1 << std::min(record.attempts, 10U));
    scheduled_.emplace(now + std::min(delay, longest_retry_delay), key);
    return;
  }
  if (streak.parked.empty()) {
    streak.backoff = std::max(streak.backoff, first_retry_delay);
    streak.next_probe = now + streak.backoff;
  }
  streak.parked.push_back(key);
}

FailedRecord RetryQueue::remove(Key key, bool has_succeeded) {
  FailedRecord record = std::move(records_.extract(key).mapped());
  bytes_ -= memory_for(record);
  leave_streak(key, record);
  if (has_succeeded && !record.is_diverted && record.first_failure) {
    const Failure& first = *record.first_failure;
    streaks_[first.successes].known_outage = first.successes_before;
  }
  return record;
}

void RetryQueue::leave_streak(Key key, const FailedRecord& record) {
  if (record.last_failure) streaks_[record.last_failure->successes].first_failures.erase(key);
}

void RetryQueue::end_streak(Streak& streak) {
  for (const Key key : std::exchange(streak.parked, {})) make_due(key);
  streak.first_failures.clear();
  streak.backoff = {};
  streak.extra_records = 0;
}

void RetryQueue::update(Instant now) {
  for (auto& [successes, streak] : streaks_) {
    if (streak.parked.empty() && streak.first_failures.empty()) continue;
    if (const std::uint64_t count = successes.get(); count > streak.successes_before) {
      end_streak(streak);
      streak.successes_before = count;
    } else if (!streak.parked.empty() && now >= streak.next_probe) {
      make_due(streak.parked.front());
      streak.parked.pop_front();
      if (streak.backoff == longest_retry_delay) streak.extra_records += extra_records_per_step;
      streak.backoff = doubled(streak.backoff, first_retry_delay, longest_retry_delay);
      streak.next_probe = now + streak.backoff;
    }
  }
}

std::optional<RetryQueue::Key> RetryQueue::take_due(Instant now) {
  if (scheduled_.empty() || now < scheduled_.begin()->first) return std::nullopt;
  return scheduled_.extract(scheduled_.begin()).mapped();
}

Instant RetryQueue::next_due() const {
  Instant next = scheduled_.empty() ? Instant::max() : scheduled_.begin()->first;
  for (const auto& [successes, streak] : streaks_) {
    if (!streak.parked.empty()) next = std::min(next, streak.next_probe);
  }
  return next;
}

bool RetryQueue::is_full() const {
  // Parked suspects do not count: only a new record can bring the success that releases them.
  std::size_t parked = 0;
  std::size_t most_parked = most_waiting_records;
  for (const auto& [successes, streak] : streaks_) {
    parked += streak.first_failures.size();
    most_parked += streak.extra_records;
  }
  return parked >= most_parked || scheduled_.size() >= most_waiting_records ||
         bytes_ >= most_waiting_bytes;
}

std::optional<RetryQueue::Outage> RetryQueue::outage(Instant now) const {
  for (const auto& [successes, streak] : streaks_) {
    if (streak.first_failures.empty() || now - streak.since < shortest_outage) continue;
    return Outage{&records_.at(*streak.first_failures.begin()), streak.first_failures.size()};
  }
  return std::nullopt;
}

}  // namespace bulkhead::engine

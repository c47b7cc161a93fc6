#include "daemon/engine/runtime/dead_letter_replayer.hpp"

#include <fmt/core.h>

namespace bulkhead::engine {
namespace {

/// No more are handed out while so many records wait for a retry.
constexpr std::size_t most_failing_for_replay = 1000;
constexpr std::chrono::milliseconds replay_poll_period{20};
/// Another process may make room in a full store, without telling.
constexpr std::chrono::seconds full_store_poll_period{1};

}  // namespace

void DeadLetterReplayer::recover(std::uint64_t checkpoint) {
  DeadLetterStore* store = context_.dead_letters.store();
  if (store == nullptr) return;
  store->recover(checkpoint);
  context_.dead_letters.refresh();
  has_more_ = true;
}

bool DeadLetterReplayer::is_wanted() const {
  DeadLetterStore* store = context_.dead_letters.store();
  return store != nullptr && store->has_replays();
}

Instant DeadLetterReplayer::poll(bool is_active) {
  DeadLetterQueue& queue = context_.dead_letters;
  const bool has_changed = context_.control.take(&Requests::dead_letters_changed);
  if (queue.store() == nullptr) return Instant::max();
  const Instant now = context_.control.clock().now();
  if (has_changed || (queue.is_full() && now >= next_refresh_)) {
    needs_refresh_ = true;
    has_more_ = true;
    next_refresh_ = now + full_store_poll_period;
  }
  try {
    if (needs_refresh_) queue.refresh();
    needs_refresh_ = false;
    if (is_active && has_more_ && context_.acks.failing_records < most_failing_for_replay)
      hand_out(queue.store()->take_replays());
  } catch (const std::runtime_error& error) {
    // The stream does not need the store, which may only be locked.
    context_.log.write_throttled(host::Level::warn,
                                 fmt::format("waiting for the dead letters: {}", error.what()));
    return now + full_store_poll_period;
  }
  if (is_active && has_more_) return now + replay_poll_period;
  return queue.is_full() ? next_refresh_ : Instant::max();
}

void DeadLetterReplayer::hand_out(std::vector<DeadLetter> letters) {
  has_more_ = !letters.empty();
  if (!has_more_) return;
  context_.dead_letters.note_replay(context_.control.clock().now());
  const auto shares = std::make_shared<std::map<const Task*, std::vector<DeadLetter>>>();
  const std::vector<Task*>& tasks = coordinator_.all_tasks();
  std::vector<std::int64_t> orphans;
  for (DeadLetter& letter : letters) {
    // Only a two-phase sink gives up a record that has failed in the component that it comes from.
    const bool is_of_bolt = letter.failed_in == letter.component;
    const auto owner = std::ranges::find_if(tasks, [&](const Task* task) {
      const config::Component& component = task->definition();
      return component.id.text == letter.component &&
             (component.role == config::Role::bolt) == is_of_bolt &&
             task->id().index == letter.task % component.parallelism;
    });
    if (owner != tasks.end()) {
      (*shares)[*owner].push_back(std::move(letter));
      continue;
    }
    orphans.push_back(letter.id);
    context_.log.write_throttled(
        host::Level::error,
        fmt::format("dead letter {} stays, since there is no {} \"{}\" now", letter.id,
                    is_of_bolt ? "bolt" : "spout", letter.component));
  }
  coordinator_.step(tasks, [shares](Task& task) {
    const auto share = shares->find(&task);
    if (share == shares->end()) return;
    for (const DeadLetter& letter : share->second) task.replay(letter);
  });
  context_.control.request(&Requests::checkpoint);
  for (const std::int64_t id : orphans) context_.dead_letters.store()->cancel_replay(id);
}

}  // namespace bulkhead::engine

#include "offset_committer.hpp"

#include <charconv>
#include <cstring>

namespace bulkhead::builtins::kafka {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view epoch_prefix = "bulkhead ";
constexpr std::string_view start_suffix = " start";
constexpr auto commit_backoff = 500ms;
/// A commit may fail for a moment while the group rebalances.
constexpr auto shortest_reported_failure = 3s;

ErrorCode error_of(const Event& answer) {
  if (const ErrorCode error = rd_kafka_event_error(answer.get())) return error;
  for (const auto& item : items(rd_kafka_event_topic_partition_list(answer.get()))) {
    if (item.err != no_error) return item.err;
  }
  return no_error;
}

}  // namespace

std::int64_t epoch_of(const rd_kafka_topic_partition_t& item) {
  const std::string_view metadata(static_cast<const char*>(item.metadata), item.metadata_size);
  std::int64_t epoch = 0;
  if (item.offset >= 0 && metadata.starts_with(epoch_prefix))
    std::from_chars(metadata.begin() + epoch_prefix.size(), metadata.end(), epoch);
  return epoch;
}

bool is_first_start(const rd_kafka_topic_partition_t& item) {
  const std::string_view metadata(static_cast<const char*>(item.metadata), item.metadata_size);
  return epoch_of(item) != 0 && metadata.ends_with(start_suffix);
}

void add_offset(const Partitions& list, const Partition& partition, std::int64_t epoch,
                std::int64_t offset, bool is_first_start) {
  rd_kafka_topic_partition_t& item = add(list, partition);
  std::string metadata = std::string(epoch_prefix) + std::to_string(epoch);
  if (is_first_start) metadata += start_suffix;
  item.offset = offset;
  item.metadata = strdup(metadata.c_str());  // The list frees it.
  item.metadata_size = metadata.size();
}

/// Through a queue, since a plain synchronous commit has no timeout.
ErrorCode commit_and_wait(const Client& client, const Partitions& offsets) {
  if (offsets->cnt == 0) return no_error;
  const Queue answers(rd_kafka_queue_new(client.handle()));
  rd_kafka_commit_queue(client.handle(), offsets.get(), answers.get(), nullptr, nullptr);
  const Event answer(rd_kafka_queue_poll(answers.get(), request_timeout_ms));
  return answer ? error_of(answer) : RD_KAFKA_RESP_ERR__TIMED_OUT;
}

Partitions OffsetCommitter::due() {
  positions_.release(client_.context());
  Partitions offsets = no_partitions();
  for (Positions::Progress* progress : positions_.all()) {
    const std::lock_guard lock(progress->mutex);
    if (progress->owner == &client_ && progress->to_commit > progress->committed)
      add_offset(offsets, progress->partition, progress->done.epoch, progress->to_commit);
  }
  return offsets;
}

void OffsetCommitter::note_success(const rd_kafka_topic_partition_list_t* offsets) {
  for (const auto& item : items(offsets)) {
    Positions::Progress& progress = positions_.progress(partition_of(item));
    const std::lock_guard lock(progress.mutex);
    if (progress.done.epoch == epoch_of(item))
      progress.committed = std::max(progress.committed, item.offset);
  }
  if (unconfirmed_since_) client_.set_obstacle({});
  unconfirmed_since_.reset();
  last_error_ = no_error;
}

void OffsetCommitter::poll() {
  const Clock::time_point now = Clock::now();
  if (const Event answer{in_flight_ ? rd_kafka_queue_poll(answers_.get(), 0) : nullptr}) {
    last_error_ = error_of(answer);
    if (last_error_ == no_error) {
      note_success(in_flight_.get());
    } else {
      next_attempt_ = now + commit_backoff;
    }
    in_flight_.reset();
  }
  if (unconfirmed_since_ && now - *unconfirmed_since_ >= shortest_reported_failure) {
    client_.set_obstacle(std::string("cannot commit offsets to the group: ") +
                         (last_error_ == no_error ? "no answer" : rd_kafka_err2str(last_error_)));
  }
  if (in_flight_ || now < next_attempt_) return;
  Partitions offsets = due();
  if (offsets->cnt == 0) {
    note_success(offsets.get());
    return;
  }
  if (!unconfirmed_since_) unconfirmed_since_ = now;
  rd_kafka_commit_queue(client_.handle(), offsets.get(), answers_.get(), nullptr, nullptr);
  in_flight_ = std::move(offsets);
}

void OffsetCommitter::flush() {
  const Partitions offsets = due();
  if (const ErrorCode error = commit_and_wait(client_, offsets)) {
    client_.context().log().warn(
        std::string("cannot commit the last offsets, so a consumer without this node's state will "
                    "repeat records: ") +
        rd_kafka_err2str(error));
    return;
  }
  note_success(offsets.get());
}

}  // namespace bulkhead::builtins::kafka

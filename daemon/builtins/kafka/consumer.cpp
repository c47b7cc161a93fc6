#include "consumer.hpp"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <random>
#include <set>
#include <utility>

namespace bulkhead::builtins::kafka {
namespace {

using namespace std::chrono_literals;

constexpr double most_ready = 10'000;
constexpr double most_ready_bytes = 16 << 20;

Partition partition_of(const rd_kafka_topic_partition_t& item) {
  return {item.topic, item.partition};
}
Partition partition_of(const Message& message) {
  return {rd_kafka_topic_name(message->rkt), message->partition};
}

constexpr std::string_view era_prefix = "bulkhead ";

/// Zero if Bulkhead has not committed this offset.
std::int64_t era_of(const rd_kafka_topic_partition_t& item) {
  const std::string_view metadata(static_cast<const char*>(item.metadata), item.metadata_size);
  std::int64_t era = 0;
  if (item.offset >= 0 && metadata.starts_with(era_prefix))
    std::from_chars(metadata.begin() + era_prefix.size(), metadata.end(), era);
  return era;
}

void add_offset(const Partitions& list, const Partition& partition, Place place) {
  auto* item =
      rd_kafka_topic_partition_list_add(list.get(), partition.first.c_str(), partition.second);
  const std::string metadata = std::string(era_prefix) + std::to_string(place.era);
  item->offset = place.offset;
  item->metadata = strdup(metadata.c_str());  // The list frees it.
  item->metadata_size = metadata.size();
}

bool is_cooperative(rd_kafka_t* handle) {
  return std::string_view(rd_kafka_rebalance_protocol(handle)) == "COOPERATIVE";
}

Partitions assignment_of(rd_kafka_t* handle) {
  rd_kafka_topic_partition_list_t* list = nullptr;
  rd_kafka_assignment(handle, &list);
  return Partitions(list != nullptr ? list : rd_kafka_topic_partition_list_new(0));
}

/// The first or the next offset of each, or null if the cluster does not tell.
Partitions look_up(rd_kafka_t* handle, const rd_kafka_topic_partition_list_t* list,
                   std::int64_t which, int patience_ms) {
  Partitions found(rd_kafka_topic_partition_list_copy(list));
  for (auto& item : items(found.get())) item.offset = which;
  if (rd_kafka_offsets_for_times(handle, found.get(), patience_ms) != RD_KAFKA_RESP_ERR_NO_ERROR)
    return {};
  return found;
}

}  // namespace

Client::Setup Consumer::setup_for(const Context& context) {
  const Config& config = context.config();
  const auto rebalance = [](rd_kafka_t*, rd_kafka_resp_err_t event,
                            rd_kafka_topic_partition_list_t* list, void* client) {
    auto& self = static_cast<Consumer&>(*static_cast<Client*>(client));
    event == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS ? self.take_over(list) : self.hand_over(list);
  };
  return {RD_KAFKA_CONSUMER,
          // The group waits this long for a worker that has crashed, and so does its successor.
          {{"session.timeout.ms", "10000"},
           {"heartbeat.interval.ms", "1000"},
           {"group.id",
            config.get_or(
                "group", std::string(context.topology()).append(".").append(context.component()))}},
          {{"enable.auto.commit", "false"},
           {"enable.partition.eof", "false"},
           {"auto.offset.reset", config.get<std::string>("start")}},
          [rebalance](rd_kafka_conf_t* conf) { rd_kafka_conf_set_rebalance_cb(conf, rebalance); }};
}

Consumer::Consumer(Context& context, const Offsets& checkpointed)
    : Client(context, read_names(context.config(), "topics"), setup_for(context)),
      starts_at_latest_(context.config().get<std::string>("start") == "latest"),
      longest_hand_over_(context.config().get_or<std::chrono::milliseconds>(
          "topology.message.timeout.secs", 30s)) {
  for (const auto& [partition, place] : checkpointed)
    progress_[partition] = {.era = place.era, .taken = place.offset};
  rd_kafka_poll_set_consumer(handle());
  const Partitions wanted(rd_kafka_topic_partition_list_new(0));
  for (const std::string& topic : topics_)
    rd_kafka_topic_partition_list_add(wanted.get(), topic.c_str(), RD_KAFKA_PARTITION_UA);
  if (const rd_kafka_resp_err_t refused = rd_kafka_subscribe(handle(), wanted.get()))
    throw Error(std::string("topics: ") + rd_kafka_err2str(refused));
  start([this] { poll(); });
}

Consumer::~Consumer() {
  stop();
  ready_.clear();
  if (!is_reachable()) return;
  commit_due();
  rd_kafka_consumer_close(handle());
}

void Consumer::poll() {
  while (!is_stopping()) {
    if (has_due_.exchange(false)) commit_due();
    apply_backpressure();
    Message message(rd_kafka_consumer_poll(handle(), 50));
    if (!message) continue;
    if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
      note_error(message->err, rd_kafka_message_errstr(message.get()));
      continue;
    }
    const std::lock_guard lock(mutex_);
    if (ready_.empty()) context_.wake();
    ready_bytes_ += message->len;
    ready_.push_back(std::move(message));
  }
}

bool Consumer::has_room(double share) const {
  return static_cast<double>(ready_.size()) < share * most_ready &&
         static_cast<double>(ready_bytes_) < share * most_ready_bytes;
}

/// A pause throws away what has been fetched ahead, so a short wait comes first.
void Consumer::apply_backpressure() {
  std::unique_lock lock(mutex_);
  const auto has_drained = [this] { return has_room(0.5); };
  const bool pause =
      paused_ ? !has_drained() : !has_room(1) && !changed_.wait_for(lock, 500ms, has_drained);
  lock.unlock();
  set_paused(pause);
}

void Consumer::set_paused(bool paused) {
  if (std::exchange(paused_, paused) == paused) return;
  (paused ? rd_kafka_pause_partitions : rd_kafka_resume_partitions)(handle(),
                                                                    assignment_of(handle()).get());
}

std::pair<Message, std::int64_t> Consumer::take() {
  const std::lock_guard lock(mutex_);
  if (ready_.empty()) return {};
  Message message = std::move(ready_.front());
  ready_.pop_front();
  ready_bytes_ -= message->len;
  Progress& progress = progress_[partition_of(message)];
  progress.taken = message->offset + 1;
  // Offsets start again in a topic that has been made anew.
  progress.committed = std::min(progress.committed, message->offset);
  progress.checkpointed = std::min(progress.checkpointed, message->offset);
  if (has_room(0.5)) changed_.notify_all();
  return {std::move(message), progress.era};
}

void Consumer::commit(const Offsets& offsets) {
  const std::lock_guard lock(mutex_);
  for (const auto& [partition, place] : offsets) {
    if (progress_[partition].era == place.era) progress_[partition].checkpointed = place.offset;
  }
  has_due_ = true;
  changed_.notify_all();
}

void Consumer::commit_due() {
  const Partitions due(rd_kafka_topic_partition_list_new(0));
  std::unique_lock lock(mutex_);
  for (const auto& [partition, progress] : progress_) {
    if (!progress.is_owned || progress.checkpointed <= progress.committed) continue;
    add_offset(due, partition, {progress.era, progress.checkpointed});
  }
  lock.unlock();
  if (!commit_now(due)) {
    has_due_ = true;
    std::this_thread::sleep_for(100ms);
    return;
  }
  lock.lock();
  for (const auto& item : items(due.get())) progress_[partition_of(item)].committed = item.offset;
}

/// Through a queue, since a plain synchronous commit has no timeout.
bool Consumer::commit_now(const Partitions& offsets) {
  if (offsets->cnt == 0) return true;
  const Owned<rd_kafka_queue_t, rd_kafka_queue_destroy> answers(rd_kafka_queue_new(handle()));
  rd_kafka_commit_queue(handle(), offsets.get(), answers.get(), nullptr, nullptr);
  const Owned<rd_kafka_event_t, rd_kafka_event_destroy> answer(
      rd_kafka_queue_poll(answers.get(), patience_ms));
  if (!answer || rd_kafka_event_error(answer.get()) != RD_KAFKA_RESP_ERR_NO_ERROR) return false;
  return std::ranges::none_of(items(rd_kafka_event_topic_partition_list(answer.get())),
                              &rd_kafka_topic_partition_t::err);
}

/// Fills in the committed offsets, after beginning an era for each partition that has none.
bool Consumer::find_start(rd_kafka_topic_partition_list_t* gained) {
  const auto read_committed = [&] {
    return rd_kafka_committed(handle(), gained, patience_ms) == RD_KAFKA_RESP_ERR_NO_ERROR &&
           std::ranges::none_of(items(gained), &rd_kafka_topic_partition_t::err);
  };
  if (gained->cnt == 0) return true;
  if (!read_committed()) return false;
  if (std::ranges::all_of(items(gained), era_of)) return true;
  const Partitions starts =
      look_up(handle(), gained, starts_at_latest_ ? RD_KAFKA_OFFSET_END : RD_KAFKA_OFFSET_BEGINNING,
              patience_ms);
  if (!starts) return false;
  const Partitions first(rd_kafka_topic_partition_list_new(0));
  std::random_device entropy;
  for (const auto& item : items(gained)) {
    if (era_of(item) != 0) continue;
    const auto* start =
        rd_kafka_topic_partition_list_find(starts.get(), item.topic, item.partition);
    if (item.offset < 0 && start->offset < 0) return false;
    add_offset(first, partition_of(item),
               {std::uniform_int_distribution<std::int64_t>(1)(entropy),
                item.offset >= 0 ? item.offset : start->offset});
  }
  return commit_now(first) && read_committed();
}

void Consumer::take_over(rd_kafka_topic_partition_list_t* gained) {
  set_paused(false);
  for (int tries = 0; !is_stopping() && !find_start(gained); ++tries) {
    if (tries == 10) {
      context_.fail_topology(
          "Kafka has assigned partitions, and does not tell or take their offsets");
      break;
    }
    std::this_thread::sleep_for(200ms);
  }
  std::string names;
  for (auto& item : items(gained)) {
    const std::lock_guard lock(mutex_);
    Progress& progress = progress_[partition_of(item)];
    if (progress.era != era_of(item)) progress = {.era = era_of(item)};
    progress.is_owned = true;
    progress.committed = std::max<std::int64_t>(item.offset, -1);
    item.offset = progress.taken > progress.committed ? progress.taken : RD_KAFKA_OFFSET_STORED;
    names.append(" ").append(item.topic).append("/").append(std::to_string(item.partition));
  }
  has_due_ = true;
  context_.log().info("assigned:" + (names.empty() ? " no partition" : names));
  if (is_cooperative(handle())) {
    const Owned<rd_kafka_error_t, rd_kafka_error_destroy> failure(
        rd_kafka_incremental_assign(handle(), gained));
  } else {
    rd_kafka_assign(handle(), gained);
  }
}

void Consumer::hand_over(rd_kafka_topic_partition_list_t* lost) {
  std::set<Partition> leaving;
  for (const auto& item : items(lost)) leaving.insert(partition_of(item));
  std::unique_lock lock(mutex_);
  std::erase_if(ready_,
                [&](const Message& message) { return leaving.contains(partition_of(message)); });
  ready_bytes_ = 0;
  for (const Message& message : ready_) ready_bytes_ += message->len;

  if (rd_kafka_assignment_lost(handle()) == 0) {
    const auto is_settled = [&](const Partition& partition) {
      return progress_[partition].checkpointed >= progress_[partition].taken;
    };
    const auto deadline = std::chrono::steady_clock::now() + longest_hand_over_;
    while (!std::ranges::all_of(leaving, is_settled) && !is_stopping()) {
      changed_.wait_for(lock, 50ms);
      if (std::chrono::steady_clock::now() < deadline) continue;
      context_.log().warn(
          "partitions go to another consumer with records still open, which it will repeat");
      break;
    }
    lock.unlock();
    commit_due();
    lock.lock();
  }
  for (const Partition& partition : leaving) progress_[partition].is_owned = false;
  lock.unlock();
  // A partition would stay paused through its next assignment.
  set_paused(false);
  if (is_cooperative(handle())) {
    const Owned<rd_kafka_error_t, rd_kafka_error_destroy> failure(
        rd_kafka_incremental_unassign(handle(), lost));
  } else {
    rd_kafka_assign(handle(), nullptr);
  }
}

void Consumer::measure() {
  const Partitions owned = assignment_of(handle());
  std::int64_t lag = 0;
  if (owned->cnt > 0) {
    const Partitions ends = look_up(handle(), owned.get(), RD_KAFKA_OFFSET_END, patience_ms);
    if (!ends || is_stopping()) return;
    const Partitions starts =
        look_up(handle(), owned.get(), RD_KAFKA_OFFSET_BEGINNING, patience_ms);
    if (!starts) return;
    const std::lock_guard lock(mutex_);
    for (int i = 0; const auto& end : items(ends.get())) {
      const std::int64_t done =
          std::max(starts->elems[i++].offset, progress_[partition_of(end)].committed);
      lag += std::max<std::int64_t>(0, end.offset - done);
    }
  }
  context_.gauge("lag").set(static_cast<double>(lag));
  context_.gauge("partitions").set(owned->cnt);
}

}  // namespace bulkhead::builtins::kafka

#include "assignment.hpp"

#include "group_guard.hpp"
#include "isolation/posix/random_id.hpp"
#include "offset_committer.hpp"
#include "partition_reader.hpp"
#include "start.hpp"

namespace bulkhead::builtins::kafka {
namespace {

void expect_answer(const char* what, ErrorCode error,
                   const rd_kafka_topic_partition_list_t* partitions = nullptr) {
  for (int i = 0; partitions != nullptr && i < partitions->cnt && error == no_error; ++i)
    error = partitions->elems[i].err;
  if (error != no_error)
    throw Unanswered{std::string("cannot ") + what + ": " + rd_kafka_err2str(error)};
}

std::string advice_to_seek(const Context& context) {
  return "; choose where to resume with `bulkhead seek " + std::string(context.topology()) + ' ' +
         std::string(context.component()) + " --to earliest|latest|TIME`";
}

}  // namespace

std::map<Partition, std::int64_t> look_up_offsets(const Client& client,
                                                  const rd_kafka_topic_partition_list_t* partitions,
                                                  std::int64_t which) {
  std::map<Partition, std::int64_t> offsets;
  if (partitions->cnt == 0) return offsets;
  const Partitions found = no_partitions();
  for (const auto& item : items(partitions)) add(found, partition_of(item)).offset = which;
  expect_answer("look up offsets",
                rd_kafka_offsets_for_times(client.handle(), found.get(), request_timeout_ms),
                found.get());
  for (const auto& item : items(found.get())) {
    if (which < 0 && item.offset < 0) throw Unanswered{"cannot look up offsets"};
    offsets[partition_of(item)] = item.offset;
  }
  return offsets;
}

Partitions subscribed_partitions(const Client& client) {
  const rd_kafka_metadata_t* answer = nullptr;
  expect_answer("list the topics",
                rd_kafka_metadata(client.handle(), 1, nullptr, &answer, request_timeout_ms));
  const Metadata owned(answer);
  Partitions partitions = no_partitions();
  for (const rd_kafka_metadata_topic_t& topic : std::span(answer->topics, answer->topic_cnt)) {
    const auto names_it = [&](const std::string& name) { return names_topic(name, topic.topic); };
    if (std::ranges::none_of(client.topics(), names_it)) continue;
    expect_answer("list the partitions", topic.err);
    for (const auto& partition : std::span(topic.partitions, topic.partition_cnt))
      add(partitions, {topic.topic, partition.id});
  }
  return partitions;
}

Partitions group_offsets(const Client& client, const rd_kafka_topic_partition_list_t* partitions) {
  Partitions found = no_partitions();
  for (const auto& item : items(partitions)) add(found, partition_of(item));
  if (found->cnt == 0) return found;
  expect_answer("read the group's offsets",
                rd_kafka_committed(client.handle(), found.get(), request_timeout_ms), found.get());
  return found;
}

Assignment::Assignment(Client& client, Positions& positions)
    : client_(client),
      positions_(positions),
      start_(parse_start("start", client.context().config().get<std::string>("start"))),
      is_exactly_once_(client.context().config().get<std::string>("topology.guarantee") ==
                       "exactly-once"),
      is_restored_(client.context().config().get_or<std::int64_t>("topology.restore.id", 0) != 0) {}

void Assignment::apply_start() {
  const std::lock_guard lock(positions_.placing);
  const SavedPositions saved = positions_.current();
  const bool is_seek = !saved.seek.to.empty();
  if (!is_seek && saved.has_started) return;
  std::map<Partition, PartitionPosition> starts;
  if (is_seek || start_ != RD_KAFKA_OFFSET_BEGINNING) {
    const Partitions partitions = subscribed_partitions(client_);
    const auto has_offset = [](const auto& item) { return item.offset >= 0; };
    if (is_seek ||
        std::ranges::none_of(items(group_offsets(client_, partitions.get()).get()), has_offset)) {
      // The ends come first, so that no record slips in between the two requests.
      const auto ends = look_up_offsets(client_, partitions.get(), RD_KAFKA_OFFSET_END);
      const std::int64_t which = is_seek ? parse_start("--to", saved.seek.to) : start_;
      for (const auto& [partition, offset] : look_up_offsets(client_, partitions.get(), which))
        starts[partition] = {is_seek ? -saved.seek.id : 0,
                             offset < 0 ? ends.at(partition) : offset};
    }
  }
  if (is_seek) {
    client_.context().log().info("seeking to " + saved.seek.to + " in " +
                                 std::to_string(starts.size()) + " partitions");
  }
  positions_.start_at(starts);
}

void Assignment::require_unread_topics(const SavedPositions& saved) const {
  const Context& context = client_.context();
  const Partitions partitions = subscribed_partitions(client_);
  const auto firsts = look_up_offsets(client_, partitions.get(), RD_KAFKA_OFFSET_BEGINNING);
  const Partitions committed = group_offsets(client_, partitions.get());
  for (const auto& item : items(committed.get())) {
    if (item.offset <= firsts.at(partition_of(item)) ||
        (start_ != RD_KAFKA_OFFSET_BEGINNING && is_first_start(item)) ||
        saved.partitions.contains(partition_of(item)))
      continue;
    throw Error("the topology has no state, but its consumer group has already read " +
                name_of(partition_of(item)) + " up to offset " + std::to_string(item.offset) +
                ", so keyed state would lack the records before that; bring the state back with "
                "`bulkhead trash restore` or a savepoint, or go on without it with `bulkhead "
                "restart --fresh` or `run --fresh`, or" +
                advice_to_seek(context).substr(1));
  }
}

std::vector<Assignment::Facts> Assignment::gather(
    const rd_kafka_topic_partition_list_t* partitions) {
  const Partitions of_group = group_offsets(client_, partitions);
  const auto firsts = look_up_offsets(client_, partitions, RD_KAFKA_OFFSET_BEGINNING);
  const auto ends = look_up_offsets(client_, partitions, RD_KAFKA_OFFSET_END);
  std::vector<Facts> all;
  for (const auto& item : items(of_group.get())) {
    const Partition partition = partition_of(item);
    Positions::Progress& progress = positions_.progress(partition);
    const std::lock_guard lock(progress.mutex);
    // A task that has lost the partition without knowing it takes no more from here on.
    progress.owner = nullptr;
    // Only under exactly-once does a checkpoint wait for the records that another task has open.
    if (!is_exactly_once_ && progress.last_owner != &client_) progress.taken = progress.done.offset;
    all.push_back({partition,
                   {progress.done.epoch, progress.taken, progress.done.last_read},
                   {epoch_of(item), item.offset},
                   firsts.at(partition),
                   ends.at(partition),
                   progress.is_out_of_range});
  }
  return all;
}

void Assignment::take_over(rd_kafka_topic_partition_list_t* gained) {
  const std::lock_guard lock(positions_.placing);
  if (gained->cnt == 0) return;
  identities_.clear();
  char* cluster = rd_kafka_clusterid(client_.handle(), request_timeout_ms);
  if (cluster == nullptr) throw Unanswered{"cannot read the cluster's id"};
  cluster_ = stable_hash(cluster);
  rd_kafka_mem_free(client_.handle(), cluster);

  // At a first start the group gets an offset for every partition, also for those of other members.
  // Whichever has none later is new.
  const Partitions wanted(rd_kafka_topic_partition_list_copy(gained));
  const auto is_gained = [gained](const Partition& partition) {
    return rd_kafka_topic_partition_list_find(gained, partition.first.c_str(), partition.second);
  };
  const SavedPositions saved = positions_.current();
  if (saved.began_empty) {
    if (feeds_keyed_state(client_.context())) require_unread_topics(saved);
    positions_.accept_empty_start();
  }
  const auto has_no_epoch = [](const auto& entry) { return entry.second.epoch == 0; };
  if (std::ranges::any_of(saved.partitions, has_no_epoch)) {
    const Partitions existing = subscribed_partitions(client_);
    for (const auto& item : items(existing.get())) {
      const auto found = saved.partitions.find(partition_of(item));
      if (found != saved.partitions.end() && has_no_epoch(*found) &&
          is_gained(found->first) == nullptr)
        add(wanted, found->first);
    }
  }

  const std::vector<Facts> all = gather(wanted.get());
  std::vector<Decision> decisions;
  const Partitions to_commit = no_partitions();
  for (const Facts& facts : all) {
    const Decision& decision = decisions.emplace_back(decide(facts));
    if (decision.needs_commit)
      add_offset(to_commit, facts.partition, decision.position.epoch, decision.position.offset,
                 decision.is_first_start);
  }
  expect_answer("commit offsets to the group", commit_and_wait(client_, to_commit));
  for (std::size_t i = 0; i < all.size(); ++i) apply(all[i], decisions[i]);
  for (auto& item : items(gained)) {
    Positions::Progress& progress = positions_.progress(partition_of(item));
    const std::lock_guard partition_lock(progress.mutex);
    progress.owner = &client_;
    progress.last_owner = &client_;
    item.offset = progress.taken;
  }
}

Assignment::Decision Assignment::decide(const Facts& facts) {
  const auto& [partition, own, group, first, end, is_out_of_range] = facts;
  if (own.epoch < 0 && group.epoch != -own.epoch) return override_group(facts);
  if (group.offset < 0) return decide_without_group(facts);

  Decision decision{group};
  if (own.epoch > 0 && own.epoch == group.epoch) {
    decision.position = {own.epoch, std::max(own.offset, group.offset), own.last_read};
  } else if (group.epoch == 0) {
    decision = {{posix::random_id(), group.offset}, true};
  }
  const std::int64_t offset = decision.position.offset;
  if (is_out_of_range && offset > end) {
    throw Error(name_of(partition) + " ends at offset " + std::to_string(end) +
                ", and the spout is at " + std::to_string(offset) +
                ", so the partition has lost records or the group's offset is wrong" +
                advice_to_seek(client_.context()));
  }
  // Another tool's reset has no epoch, so a new one comes from a restore or a seek on other state.
  const bool is_of_other_state = own.epoch > 0 && group.epoch != 0 && group.epoch != own.epoch;
  if (is_of_other_state && offset != own.offset && feeds_keyed_state(client_.context())) {
    throw Error("the state has " + name_of(partition) + " up to offset " +
                std::to_string(own.offset) +
                ", but the job has since run with other state, up to " + std::to_string(offset) +
                ", so its results would be wrong; start from a savepoint of that other state, or" +
                advice_to_seek(client_.context()).substr(1));
  }
  // Other members of the group move a partition on, unless its state is on this node alone.
  if (own.epoch > 0 && offset != own.offset && (own.epoch != group.epoch || is_exactly_once_)) {
    decision.warning =
        "resuming from the group's offset " + std::to_string(offset) +
        " and not from the spout's own offset " + std::to_string(own.offset) + ", since " +
        (own.epoch != group.epoch ? "the group has been reset" : "the group is ahead");
  }
  if (own.offset < 0 && offset > first && (is_restored_ || feeds_keyed_state(client_.context()))) {
    decision.warning =
        "the state has no offset for this partition, so the spout resumes from the group's "
        "offset " +
        std::to_string(offset) + ", and the state lacks the records before that";
  }
  return decision;
}

Assignment::Decision Assignment::override_group(const Facts& facts) {
  const auto& [partition, own, group, first, end, is_out_of_range] = facts;
  Decision decision{{-own.epoch, own.offset, own.last_read}, true};
  // Only a restored position knows the record before it.
  if (own.last_read.offset < 0) return decision;
  if (own.offset > end || identify(partition.first) == Identity::other) {
    throw Error(name_of(partition) + " is not the partition that the restored offset " +
                std::to_string(own.offset) + " belongs to" + advice_to_seek(client_.context()));
  }
  if (group.offset > own.offset) {
    decision.warning = "rewinding from the group's offset " + std::to_string(group.offset) +
                       " to the restored " + std::to_string(own.offset);
  }
  return decision;
}

Assignment::Decision Assignment::decide_without_group(const Facts& facts) {
  const auto& [partition, own, group, first, end, is_out_of_range] = facts;
  Decision from_first{{posix::random_id(), first}, true};
  if (own.offset < 0) {
    if (start_ != RD_KAFKA_OFFSET_BEGINNING)
      from_first.warning =
          "the partition is new since the first start, so it is read from its beginning";
    return from_first;
  }
  if (own.epoch == 0)
    return {{posix::random_id(), own.offset}, true, {}, start_ != RD_KAFKA_OFFSET_BEGINNING};

  const Identity identity = own.offset > end ? Identity::other : identify(partition.first);
  if (identity == Identity::other) {
    from_first.warning =
        "reading from the beginning, since this is not the partition that the checkpoint's "
        "offset " +
        std::to_string(own.offset) + " belongs to";
    return from_first;
  }
  if (identity == Identity::unknown && own.offset > first) {
    throw Error("the group has no offset for " + name_of(partition) +
                ", and nothing shows whether the checkpoint's offset " +
                std::to_string(own.offset) +
                " belongs to this topic or to an earlier one of that name" +
                advice_to_seek(client_.context()));
  }
  return {own, false,
          "the group's offset has expired or been deleted, so the spout resumes from the "
          "checkpoint's offset " +
              std::to_string(own.offset)};
}

/// Reads again the last record that the spout has had of a partition, until one is still there.
Assignment::Identity Assignment::identify(const std::string& topic) {
  if (const auto known = identities_.find(topic); known != identities_.end()) return known->second;
  const Partitions existing = subscribed_partitions(client_);
  Identity identity = Identity::unknown;
  for (const auto& [partition, position] : positions_.current().partitions) {
    const Fingerprint& expected = position.last_read;
    if (partition.first != topic || expected.offset < 0) continue;
    const auto* listed =
        rd_kafka_topic_partition_list_find(existing.get(), topic.c_str(), partition.second);
    if (listed == nullptr) {
      identity = Identity::other;
      break;
    }
    PartitionReader reader(client_, partition, expected.offset);
    const Message message = reader.next();
    if (!message || message->offset != expected.offset) continue;
    identity = Fingerprint::of(*message, cluster_) == expected ? Identity::same : Identity::other;
    break;
  }
  identities_[topic] = identity;
  return identity;
}

void Assignment::apply(const Facts& facts, const Decision& decision) {
  const Context& context = client_.context();
  PartitionPosition position = decision.position;
  if (!decision.warning.empty())
    context.log().warn(name_of(facts.partition) + ": " + decision.warning);
  if (position.epoch != facts.own.epoch) positions_.reset(facts.partition, position);
  if (position.offset < facts.first) {
    context.give_up("offsets " + std::to_string(position.offset) + " to " +
                    std::to_string(facts.first - 1) + " of " + name_of(facts.partition) +
                    ", which Kafka deleted before they were read");
    position.offset = facts.first;
  }
  Positions::Progress& progress = positions_.progress(facts.partition);
  const std::lock_guard lock(progress.mutex);
  if (position.offset > progress.taken) {
    progress.taken = position.offset;
    progress.done.offset = position.offset;
  }
  progress.committed = decision.needs_commit ? decision.position.offset : facts.group.offset;
  progress.is_out_of_range = false;
}

}  // namespace bulkhead::builtins::kafka

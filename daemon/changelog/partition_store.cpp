#include "daemon/changelog/partition_store.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <random>
#include <thread>

#include "daemon/changelog/changelog_reader.hpp"

namespace bulkhead::changelog {
namespace {

using Steady = std::chrono::steady_clock;

constexpr std::chrono::milliseconds request_retry_delay{100};
/// A restore that has not moved for this long says why.
constexpr std::chrono::seconds shortest_shown_stall{2};

}  // namespace

template <class Request>
auto PartitionStore::ask(Request request) {
  for (;;) {
    try {
      return request();
    } catch (const Unanswered& failure) {
      setup_.progress(progress_, failure.what());
    }
    std::this_thread::sleep_for(request_retry_delay);
  }
}

std::int64_t PartitionStore::offset_at(const TopicPartition& partition, std::int64_t time) {
  return ask([&] { return setup_.node.cluster->offsets_at({partition}, time); }).at(partition);
}

PartitionStore::PartitionStore(Setup setup)
    : setup_(std::move(setup)),
      changelog_{setup_.node.plan.changelog_topic, setup_.partition},
      folder_(setup_.node.folder / std::to_string(setup_.partition)),
      pending_(setup_.node.wake_session) {
  end_ = offset_at(changelog_, Cluster::end);
  copied_ = usable_copy();
  progress_.total = end_ - (copied_ ? copied_->offset : 0);
  setup_.progress(progress_, {});
  copy_ = std::make_unique<LocalCopy>(folder_, copied_,
                                      std::bind_front(setup_.log, host::Level::debug));
}

std::optional<LocalCopy::Position> PartitionStore::usable_copy() const {
  std::optional<LocalCopy::Position> copied = LocalCopy::position_in(folder_);
  if (!setup_.may_use_copy || !copied || copied->is_on_disk != is_on_disk() ||
      copied->offset >= end_)
    return std::nullopt;
  // Only its own marker and the end of that transaction follow.
  const bool is_current = end_ - copied->offset <= 2;
  if (is_current || !copied->is_too_old(setup_.node.topics.tombstone_retention)) return copied;
  setup_.log(host::Level::info,
             "the local copy of the state is not used, since compaction may have removed "
             "tombstones that it lacks");
  return std::nullopt;
}

std::vector<std::string> PartitionStore::losses_in(const std::string& topic) const {
  std::vector<std::string> texts;
  for (auto [loss, end] = losses_.equal_range(topic); loss != end; ++loss)
    texts.push_back(loss->second);
  return texts;
}

engine::StateBackend& PartitionStore::log_changes(engine::StateBackend& tables) {
  backend_ = std::make_unique<LoggedBackend>(tables, pending_);
  return *backend_;
}

void PartitionStore::read(const std::function<void(std::string_view)>& take) {
  copy_->checkpoints().read([&](std::string_view checkpoint) {
    setup_.progress(progress_, {});
    take(checkpoint);
  });
}

void PartitionStore::catch_up(const engine::RestoreTarget& target, engine::Restored& restored) {
  const NodeContext& node = setup_.node;
  const Steady::time_point began = Steady::now();
  Steady::time_point moved = began;
  const std::int64_t from = end_ - progress_.total;
  const auto show_progress = [&](std::int64_t offset) {
    const std::int64_t done = std::clamp<std::int64_t>(offset - from, 0, progress_.total);
    if (std::exchange(progress_.done, done) != done) moved = Steady::now();
    const bool has_stalled = Steady::now() - moved >= shortest_shown_stall;
    setup_.progress(progress_, has_stalled
                                   ? "the restore is waiting for the broker, or for the "
                                     "transaction of the partition's previous owner to time out"
                                   : "");
  };
  const auto records = node.cluster->read(changelog_, copied_ ? from : Cluster::beginning, {});
  ChangelogReader reader(
      {*records, end_, copied_ ? std::optional(copied_->marker) : std::nullopt, show_progress});
  engine::restore(reader, target, {.drop_incompatible = setup_.drops_incompatible_state});

  const std::optional<Marker>& last = reader.marker();
  if (copied_ &&
      (!last || last->lineage != copied_->marker.lineage || last->checkpoint < restored.header.id))
    refuse("it belongs to another changelog");
  if (last) {
    marker_ = *last;
    check_sizes(target);
  }
  has_caught_up_ = true;
  if (last) {
    check_marker(reader.marker_offset());
    setup_.log(
        host::Level::info,
        fmt::format("restored checkpoint {} from {}{} records of the changelog, in {:.2f} s",
                    marker_.checkpoint, copied_ ? "its local copy and " : "", reader.records(),
                    std::chrono::duration<double>(Steady::now() - began).count()));
  } else {
    start_lineage();
  }
  for (const auto& source : node.plan.sources) {
    for (const std::string& topic : source.topics) {
      for (const TopicPartition& input : node.topics.share_of(topic, setup_.partition))
        place_source(input, source.start, !last);
    }
  }
  for (const auto& stream : node.plan.repartitions)
    check_range({stream.topic, setup_.partition}, false);
  setup_.progress({progress_.total, progress_.total}, {});

  restored.reshaped = restored.reshaped || reader.records() > 0;
  restored.header = {marker_.checkpoint, last ? BH_INTERRUPTED : BH_FRESH};
}

std::vector<std::string> PartitionStore::own_shapes() const {
  std::vector<std::string> shapes;
  shapes.reserve(setup_.node.plan.repartitions.size());
  for (const auto& stream : setup_.node.plan.repartitions) shapes.push_back(stream.shape);
  std::ranges::sort(shapes);
  return shapes;
}

void PartitionStore::start_lineage() {
  for (const auto& [input, committed] : setup_.group_offsets) {
    if (committed.metadata != offset_metadata) continue;
    refuse(
        fmt::format("the state is lost, since {} is empty although the group has committed {}; {}",
                    changelog_.name(), input.name(), how_to_start_anew));
  }
  std::random_device entropy;
  marker_.lineage = std::uniform_int_distribution<std::uint64_t>()(entropy);
  marker_.partition_count = setup_.node.topics.partition_count;
  marker_.shapes = own_shapes();
}

void PartitionStore::check_marker(std::int64_t marker_offset) const {
  if (marker_.partition_count != static_cast<std::uint64_t>(setup_.node.topics.partition_count)) {
    refuse(fmt::format(
        "topic \"{}\" had {} partitions and now has {}, so keys would not find their state; {}",
        changelog_.topic, marker_.partition_count, setup_.node.topics.partition_count,
        how_to_start_anew));
  }
  if (marker_.shapes != own_shapes()) {
    refuse(fmt::format(
        "the repartition topics hold the streams {{{}}}, and this version has {{{}}}; {}",
        fmt::join(marker_.shapes, "; "), fmt::join(own_shapes(), "; "), how_to_start_anew));
  }
  const GroupOffset& committed = setup_.group_offsets.at(changelog_);
  if (committed.metadata == offset_metadata && committed.offset > marker_offset + 1) {
    refuse(fmt::format(
        "the brokers have lost committed state, since {} ends at offset {} and had reached {}; {}",
        changelog_.name(), marker_offset + 1, committed.offset, how_to_start_anew));
  }
}

/// A tombstone that was missed leaves too many entries, and a record that was lost leaves too few.
void PartitionStore::check_sizes(const engine::RestoreTarget& target) const {
  for (const auto& [number, logged] : marker_.states) {
    const engine::StateDescriptor& state = logged.descriptor;
    const auto tasks = target.components.find(state.component);
    if (logged.may_expire || tasks == target.components.end()) continue;
    engine::StateStore& states = *tasks->second.front();
    const bool has_other_key = states.key_shape() == nullptr || states.key_fields() != state.key;
    if (engine::is_keyed_scope(state.scope) && has_other_key) continue;
    if (const std::size_t size = states.adopt(state).size(); size != state.size) {
      refuse(fmt::format(
          "state \"{}\" of \"{}\" had {} entries at its last commit, and {} gives {}; {}",
          state.name, state.component, state.size, changelog_.name(), size, how_to_start_anew));
    }
  }
}

void PartitionStore::place_source(const TopicPartition& input, const std::string& start,
                                  bool is_first_start) {
  const std::int64_t of_group = setup_.group_offsets.at(input).offset;
  if (const auto known = marker_.positions.find(input); known != marker_.positions.end()) {
    if (is_recreated(input, known->second)) {
      setup_.log(
          host::Level::warn,
          fmt::format("{} is read from its beginning, since it is not the partition that the "
                      "state's offset {} belongs to",
                      input.name(), known->second));
      known->second = offset_at(input, Cluster::beginning);
      marker_.last_read.erase(input);
    } else if (known->second != of_group) {
      setup_.log(host::Level::warn,
                 fmt::format("the group's offset of {} has {}, so reading resumes from offset {}, "
                             "which the state belongs to",
                             input.name(), of_group < 0 ? "expired" : "been reset", known->second));
    }
  } else if (!is_first_start) {
    setup_.log(host::Level::info, input.name() + " is a new input, and is read from its beginning");
    marker_.positions[input] = offset_at(input, Cluster::beginning);
  } else if (of_group >= 0) {
    setup_.log(host::Level::info,
               fmt::format("starting without state, from the group's offset {} of {}", of_group,
                           input.name()));
    marker_.positions[input] = of_group;
  } else {
    // The end comes first, so that no record slips in between the two requests.
    const std::int64_t end = offset_at(input, Cluster::end);
    const std::int64_t first = offset_at(input, setup_.node.cluster->parse_start(start));
    marker_.positions[input] = first < 0 ? end : first;
  }
  check_range(input, true);
}

bool PartitionStore::is_recreated(const TopicPartition& input, std::int64_t position) {
  // Kafka deletes a group's offsets with their topic, but also lets them expire.
  const bool has_lost_offset = setup_.group_offsets.at(input).offset < 0;
  if (position > offset_at(input, Cluster::end)) return has_lost_offset;
  const std::int64_t first = offset_at(input, Cluster::beginning);
  if (position <= first) return false;

  const auto known = marker_.last_read.find(input);
  const bool may_be_there = known != marker_.last_read.end() && known->second.offset >= first;
  const std::optional<Fingerprint> found =
      may_be_there ? fetch(input, known->second.offset) : std::nullopt;
  if (!found && has_lost_offset) {
    refuse(fmt::format(
        "the group has no offset for {}, and nothing shows whether the state's offset {} belongs "
        "to this topic or to an earlier one of that name; if it is the same topic, set the group's "
        "offset to {} and restart; {}",
        input.name(), position, position, how_to_start_anew));
  }
  if (!found || *found == known->second) return false;
  if (has_lost_offset) return true;
  refuse(fmt::format(
      "{} has another record at offset {} than the state has read, so it has lost records or been "
      "recreated; to read it from its beginning, delete the group's offsets in that topic and "
      "restart; {}",
      input.name(), found->offset, how_to_start_anew));
}

std::optional<Fingerprint> PartitionStore::fetch(const TopicPartition& input, std::int64_t offset) {
  const auto records = setup_.node.cluster->read(input, offset, {});
  const PartitionReader::Fetched* record = records->next(request_retry_delay);
  for (const Steady::time_point began = Steady::now(); record == nullptr;
       record = records->next(request_retry_delay)) {
    const bool has_stalled = Steady::now() - began >= shortest_shown_stall;
    setup_.progress(progress_, has_stalled ? "waiting for the broker of " + input.name() : "");
  }
  if (record->is_end || record->offset != offset) return std::nullopt;
  return Fingerprint::of(*record);
}

void PartitionStore::check_range(const TopicPartition& input, bool is_source) {
  const std::int64_t first = offset_at(input, Cluster::beginning);
  const std::int64_t end = offset_at(input, Cluster::end);
  std::int64_t& position = marker_.positions[input];
  if (position > end) {
    refuse(
        fmt::format("the state belongs to offset {} of {}, which ends at {}, so that topic has "
                    "lost records; {}",
                    position, input.name(), end, how_to_start_anew));
  }
  if (position >= first) return;
  const std::string loss =
      fmt::format("offsets {} to {} of {}, which were deleted before they were read", position,
                  first - 1, input.name());
  if (!is_source) refuse(fmt::format("the partition is missing {}; {}", loss, how_to_start_anew));
  losses_.emplace(input.topic, loss);
  position = first;
}

void PartitionStore::begin(bool full) {
  header_.reset();
  copy_->checkpoints().begin(full);
}

void PartitionStore::append(std::string_view bytes) {
  if (!header_) {
    engine::Decoder in(bytes);
    header_ = engine::read_header(in);
  }
  copy_->checkpoints().append(bytes);
}

void PartitionStore::commit() {
  // Such a checkpoint holds no state, so what the bolts have emitted in `finish` would be repeated.
  if (!header_ || header_->ending == BH_FINISHED)
    throw std::runtime_error(
        "a component has asked to finish, which one partition cannot do for all");
  Commit commit(changelog_, marker_, header_->id, pending_.take());
  const auto began = std::chrono::system_clock::now();
  setup_.slot.await(commit, setup_.node.wake_session);
  marker_ = commit.marker();
  copy_->commit({began, is_on_disk(), commit.marker_offset(), marker_});
}

}  // namespace bulkhead::changelog

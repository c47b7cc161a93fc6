#include "daemon/changelog/group_member.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <fstream>
#include <random>

namespace bulkhead::changelog {
namespace {

using namespace std::chrono_literals;
using engine::Outcome;

constexpr auto group_poll_period = 50ms;
/// How long a checkpoint waits for those of the other partitions, to share their transaction.
constexpr auto commit_linger = 30ms;
/// For the records and changes that all partitions hold for their next checkpoint.
constexpr std::size_t pending_bytes = 16 << 20;
constexpr std::size_t least_pending_bytes = 256 << 10;
/// A start is reported as done after this long, although it still waits for the group.
constexpr auto longest_silent_start = 30s;
constexpr auto shortest_shown_obstacle = 3s;
constexpr auto copy_removal_period = 10min;

std::unique_ptr<Cluster> load_cluster(const std::filesystem::path& library,
                                      const Cluster::Options& options) {
  void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* symbol = handle != nullptr ? dlsym(handle, make_cluster_symbol) : nullptr;
  if (symbol == nullptr) refuse(std::string("the Kafka clients cannot be loaded: ") + dlerror());
  return std::unique_ptr<Cluster>(reinterpret_cast<MakeCluster*>(symbol)(options));
}

/// It is random, and stays with the folder, so that a restart ends its predecessor's transaction.
std::string node_id_in(const std::filesystem::path& folder) {
  const std::filesystem::path file = folder / "node";
  std::string id;
  if (std::ifstream(file) >> id) return id;
  std::random_device entropy;
  id = fmt::format("{:016x}", std::uniform_int_distribution<std::uint64_t>()(entropy));
  std::filesystem::create_directories(folder);
  posix::replace_file(file, id);
  return id;
}

/// Two groups would share no state, and both would write every result during a rolling upgrade.
void require_same_group(const std::filesystem::path& folder, const std::string& group) {
  const std::filesystem::path file = folder / "group";
  std::string before;
  if (!(std::ifstream(file) >> before)) {
    std::filesystem::create_directories(folder);
    posix::replace_file(file, group);
  } else if (before != group) {
    refuse(
        fmt::format("the topology's state belongs to the group \"{}\", and the group \"{}\" would "
                    "start without it; if that is intended, kill the topology on every node first",
                    before, group));
  }
}

}  // namespace

GroupMember::GroupMember(Setup setup)
    : clients_library_(std::move(setup.clients_library)),
      interval_(setup.options.settings.checkpoint_interval),
      node_{std::move(setup.plan),   std::move(setup.options),         setup.host,
            std::move(setup.folder), std::move(setup.make_disk_store), [this] { bell_.ring(); }},
      departed_(node_.plan.graph.vertices.size()),
      is_active_(node_.options.active) {
  // The engines take their checkpoints when this asks them to, so that all come together.
  node_.options.settings.checkpoint_interval = 5 * interval_;
  if (node_.options.dead_letters != nullptr) node_.options.dead_letters->recover(0);
}

Outcome GroupMember::run() {
  Outcome outcome{Outcome::End::stopped};
  try {
    if (join()) outcome = serve();
  } catch (const engine::StateRefused& refusal) {
    outcome = {Outcome::End::refused, refusal.what()};
  } catch (const std::exception& error) {
    outcome = {Outcome::End::failed, error.what()};
  }
  // A stop loses nothing by a commit that it has missed.
  if (is_stopping() && outcome.end == Outcome::End::failed) {
    node_.host.log({}, host::Level::warn, outcome.reason);
    outcome = {Outcome::End::stopped};
  }
  std::unique_lock lock(mutex_);
  std::unique_ptr<TopicMonitor> monitor = std::move(monitor_);
  lock.unlock();
  // Each of these may wait for brokers that are away. The session may still point at commits.
  std::jthread monitor_ending([&] { monitor.reset(); });
  session_.reset();
  drop_partitions([](std::int32_t, const Partition&) { return true; });
  monitor_ending.join();
  node_.cluster.reset();
  outcome.given_up = given_up_by_departed_;
  return outcome;
}

bool GroupMember::join() {
  const auto log = [this](bool is_warning, std::string_view text) {
    if (is_warning) node_.host.log({}, host::Level::warn, "Kafka: " + std::string(text));
  };
  require_same_group(node_.folder, node_.plan.group);
  node_.cluster = load_cluster(clients_library_, {node_.plan.properties, log});
  const auto is_overdue = [this] { return Clock::now() >= stop_deadline(); };
  while (!is_stopping()) {
    try {
      if (!session_) {
        node_.topics = Topics::prepare(*node_.cluster, node_.plan);
        partition_count_ = node_.topics.partition_count;
        session_ = node_.cluster->make_session({node_.plan.group, node_id_in(node_.folder),
                                                node_.plan.changelog_topic,
                                                node_.topics.batch_bytes(), is_overdue});
      }
      session_->join();
      set_obstacle({});
      const std::lock_guard lock(mutex_);
      monitor_ = std::make_unique<TopicMonitor>(node_, [this] { return committed_positions(); });
      return true;
    } catch (const Unanswered& failure) {
      // Topics that have just been created take a moment to be known.
      if (Clock::now() - started_ >= shortest_shown_obstacle) set_obstacle(failure.what());
    }
    announce_if_up(false);
    node_.options.clock->wait(bell_, node_.options.clock->now() + 2 * group_poll_period);
  }
  return false;
}

Outcome GroupMember::serve() {
  for (bool is_draining = false;;) {
    const bool has_assignment = is_draining || follow_assignment();
    if (!is_draining && is_stopping()) {
      // Until the group is polled again it waits for this node, whose commits therefore still
      // count.
      if (!has_assignment || !monitor_->findings().trouble.empty()) return {Outcome::End::stopped};
      is_draining = true;
      const auto drain =
          std::chrono::ceil<std::chrono::milliseconds>(stop_deadline() - Clock::now());
      for (const auto& [number, partition] : partitions_) partition->stop(drain);
    }
    if (auto outcome = find_outcome(is_draining)) return *outcome;
    announce_if_up(has_assignment);
    if (has_assignment) {
      if (!is_draining) request_checkpoints();
      commit();
    }
    Clock::duration rest = group_poll_period;
    if (has_assignment && !is_draining) rest = std::min(rest, next_checkpoints_ - Clock::now());
    if (has_assignment && commit_by_) rest = std::min(rest, *commit_by_ - Clock::now());
    node_.options.clock->wait(bell_, node_.options.clock->now() + rest);
  }
}

bool GroupMember::follow_assignment() {
  const Session::Assignment* assignment = session_->poll();
  if (assignment == nullptr) {
    if (Clock::now() - last_assigned_ >= shortest_shown_obstacle) {
      set_obstacle(fmt::format("waiting for consumer group \"{}\" to assign the partitions",
                               node_.plan.group));
    }
    return false;
  }
  if (assignment->number != assignment_) {
    try {
      take_assignment(assignment->partitions);
    } catch (const Unanswered& failure) {
      set_obstacle(failure.what());
      return false;
    }
    assignment_ = assignment->number;
    set_obstacle({});
  }
  last_assigned_ = Clock::now();
  return true;
}

void GroupMember::take_assignment(const std::vector<std::int32_t>& assigned) {
  const std::string& changelog = node_.plan.changelog_topic;
  drop_partitions([&](std::int32_t number, const Partition&) {
    return std::ranges::count(assigned, number) == 0;
  });
  std::vector<TopicPartition> wanted;
  for (const std::int32_t number : assigned) {
    if (number >= partition_count_)
      throw std::runtime_error(fmt::format("topic \"{}\" has more partitions now", changelog));
    wanted.push_back({changelog, number});
    for (const auto& [source, size] : node_.topics.source_sizes)
      std::ranges::move(node_.topics.share_of(source, number), std::back_inserter(wanted));
  }
  const GroupOffsets offsets = session_->group_offsets(wanted);
  drop_partitions([&](std::int32_t number, const Partition& partition) {
    return !partition.is_current(offsets.at({changelog, number}));
  });
  node_.host.log({}, host::Level::info,
                 assigned.empty()
                     ? "assigned: no partition"
                     : fmt::format("assigned: partitions {}", fmt::join(assigned, " ")));
  const std::lock_guard lock(mutex_);
  for (const std::int32_t number : assigned) {
    if (partitions_.contains(number)) continue;
    // Permission to drop state is for this start, and not for what later versions add on other
    // nodes.
    Partition::Start start{
        {}, is_active_, node_.options.restore.drop_incompatible && !is_announced_};
    for (const auto& offset : offsets) {
      if (offset.first.partition % partition_count_ == number) start.group_offsets.insert(offset);
    }
    partitions_[number] = std::make_unique<Partition>(node_, number, std::move(start));
  }
}

void GroupMember::drop_partitions(
    const std::function<bool(std::int32_t, const Partition&)>& is_dropped) {
  // They are destroyed after the lock has been released, since that waits for their threads.
  std::vector<std::unique_ptr<Partition>> dropped;
  const std::lock_guard lock(mutex_);
  for (auto& [number, partition] : partitions_) {
    if (!is_dropped(number, *partition)) continue;
    partition->abandon();
    const Partition::Status last = partition->status();
    for (std::size_t vertex = 0; vertex < last.statistics.size(); ++vertex)
      departed_[vertex].add_counters(last.statistics[vertex]);
    given_up_by_departed_ += last.given_up;
    dropped.push_back(std::move(partition));
  }
  std::erase_if(partitions_, [](const auto& entry) { return entry.second == nullptr; });
}

/// The copy of a partition that has gone is kept in case it comes back, for as long as it is of
/// use.
void GroupMember::remove_old_copies() const {
  for (std::int32_t number = 0; number < partition_count_; ++number) {
    const std::filesystem::path folder = node_.folder / std::to_string(number);
    if (partitions_.contains(number) || !std::filesystem::exists(folder)) continue;
    const auto position = LocalCopy::position_in(folder);
    if (position && !position->is_too_old(node_.topics.tombstone_retention)) continue;
    std::filesystem::remove_all(folder);
  }
}

std::optional<Outcome> GroupMember::find_outcome(bool is_draining) const {
  bool have_all_ended = true;
  for (const auto& [number, partition] : partitions_) {
    std::optional<Outcome> outcome = partition->outcome();
    have_all_ended = have_all_ended && outcome;
    if (!outcome || outcome->is_clean()) continue;
    outcome->reason = fmt::format("partition {}: {}", number, outcome->reason);
    // The usual advice for state that does not fit is about a node's own.
    if (!std::exchange(outcome->refusal, {}).code.empty())
      outcome->reason += fmt::format("; {}", how_to_start_anew);
    return outcome;
  }
  if (is_draining && (have_all_ended || Clock::now() >= stop_deadline()))
    return Outcome{Outcome::End::stopped};
  if (std::string change = monitor_->change(); !change.empty())
    return Outcome{Outcome::End::rewound, std::move(change)};
  return std::nullopt;
}

void GroupMember::request_checkpoints() {
  const std::size_t limit =
      std::max(pending_bytes / std::max<std::size_t>(partitions_.size(), 1), least_pending_bytes);
  const Clock::time_point now = Clock::now();
  const bool is_due = now >= next_checkpoints_;
  if (is_due) next_checkpoints_ = now + interval_;
  for (const auto& [number, partition] : partitions_) {
    if (partition->is_full(limit) || is_due) partition->request_checkpoint();
  }
  if (now < next_removal_) return;
  next_removal_ = now + copy_removal_period;
  remove_old_copies();
}

void GroupMember::commit() {
  std::vector<Partition*> ready;
  for (const auto& [number, partition] : partitions_) {
    if (partition->waiting_commit() != nullptr) ready.push_back(partition.get());
  }
  if (ready.empty()) {
    commit_by_.reset();
    return;
  }
  const Clock::time_point due = commit_by_.value_or(Clock::now() + commit_linger);
  commit_by_ = due;
  if (ready.size() < partitions_.size() && Clock::now() < due) return;
  commit_by_.reset();

  session_->begin();
  for (Partition* partition : ready) partition->waiting_commit()->send(*session_);
  session_->flush();
  GroupOffsets offsets;
  for (Partition* partition : ready) offsets.merge(partition->waiting_commit()->group_offsets());
  session_->commit(offsets);
  for (Partition* partition : ready) partition->confirm_commit();
}

/// It waits for its first partitions, so that a version whose state does not fit fails its submit.
void GroupMember::announce_if_up(bool has_assignment) {
  if (is_announced_) return;
  const auto is_up = [](const auto& entry) { return entry.second->is_up(); };
  Clock::duration patience = node_.options.settings.start_timeout * 4 / 5;
  if (partitions_.empty()) patience = std::min<Clock::duration>(patience, longest_silent_start);
  if (!monitor_) patience = shortest_shown_obstacle + 2 * group_poll_period;
  const bool has_opened = has_assignment && std::ranges::all_of(partitions_, is_up);
  is_announced_ = has_opened || Clock::now() - started_ >= patience;
  if (!is_announced_) return;
  if (!has_opened) {
    node_.host.log({}, host::Level::warn,
                   "the partitions are not restored yet, so it is not known whether this version "
                   "is compatible with their state");
  }
  node_.host.up();
}

void GroupMember::set_obstacle(std::string text) {
  const std::lock_guard lock(mutex_);
  if (text == obstacle_) return;
  obstacle_ = std::move(text);
  if (!obstacle_.empty()) node_.host.log({}, host::Level::warn, obstacle_);
}

Offsets GroupMember::committed_positions() const {
  Offsets all;
  const std::lock_guard lock(mutex_);
  for (const auto& [number, partition] : partitions_) all.merge(partition->status().committed);
  return all;
}

GroupMember::Clock::time_point GroupMember::stop_deadline() const {
  const std::lock_guard lock(mutex_);
  return stop_deadline_;
}

void GroupMember::set_active(bool active) {
  const std::lock_guard lock(mutex_);
  is_active_ = active;
  for (const auto& [number, partition] : partitions_) partition->set_active(active);
  node_.host.activity_changed(active);
}

void GroupMember::stop(std::chrono::milliseconds drain) {
  const std::lock_guard lock(mutex_);
  // The other half is for closing the clients, which is slow while the brokers are away.
  stop_deadline_ = std::min(stop_deadline_, Clock::now() + drain / 2);
  bell_.ring();
}

void GroupMember::tap(std::string_view component, std::int64_t count) {
  const std::lock_guard lock(mutex_);
  for (const auto& [number, partition] : partitions_) partition->tap(component, count);
}

void GroupMember::dead_letters_changed() {
  const std::lock_guard lock(mutex_);
  for (const auto& [number, partition] : partitions_) partition->dead_letters_changed();
}

void GroupMember::report(const std::function<void(const Report&)>& take) const {
  const std::lock_guard lock(mutex_);
  const TopicMonitor::Findings findings =
      monitor_ ? monitor_->findings() : TopicMonitor::Findings{};
  Report report{
      node_.plan, partition_count_,      {},
      departed_,  given_up_by_departed_, findings.trouble.empty() ? obstacle_ : findings.trouble};
  if (is_active_ && report.trouble.empty()) report.trouble = findings.stall;
  for (const auto& [number, partition] : partitions_) {
    PartitionReport& own =
        report.partitions.emplace_back(PartitionReport{number, partition->status()});
    report.given_up += own.status.given_up;
    for (const auto& [input, offset] : own.status.committed) {
      const auto end = findings.ends.find(input);
      if (end != findings.ends.end())
        own.lag = own.lag.value_or(0) + std::max<std::int64_t>(end->second - offset, 0);
    }
  }
  take(report);
}

}  // namespace bulkhead::changelog

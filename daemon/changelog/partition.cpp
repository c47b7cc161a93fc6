#include "daemon/changelog/partition.hpp"

#include <fmt/core.h>

#include "daemon/changelog/topic_bolts.hpp"
#include "daemon/changelog/topic_spouts.hpp"

namespace bulkhead::changelog {

using engine::Outcome;

Partition::Partition(const NodeContext& node, std::int32_t number, Start start)
    : node_(node),
      number_(number),
      start_(std::move(start)),
      changelog_offset_(start_.group_offsets.at({node.plan.changelog_topic, number})),
      is_active_(start_.is_active),
      thread_([this] { host_thread([this] { run(); }); }) {}

Partition::~Partition() { abandon(); }

void Partition::run() {
  Outcome outcome{Outcome::End::stopped};
  try {
    std::optional<Outcome> ended = attempt(true);
    while (!ended) ended = attempt(false);
    outcome = *ended;
  } catch (const engine::Interrupted&) {
    outcome = {Outcome::End::stopped};
  } catch (const std::exception& error) {
    outcome = {Outcome::End::failed, error.what()};
  }
  const std::lock_guard lock(mutex_);
  outcome_ = std::move(outcome);
  node_.wake_session();
}

std::optional<Outcome> Partition::attempt(bool may_use_copy) {
  std::unique_lock lock(mutex_);
  engine_.reset();
  dead_letters_.reset();
  disk_.reset();
  store_.reset();
  lock.unlock();
  auto store = std::make_unique<PartitionStore>(
      PartitionStore::Setup{node_, number_, start_.group_offsets, slot_,
                            std::bind_front(&Partition::log, this, std::nullopt),
                            std::bind_front(&Partition::note_progress, this), may_use_copy,
                            start_.drops_incompatible_state});
  lock.lock();
  if (is_ending_) return Outcome{Outcome::End::stopped};
  store_ = std::move(store);
  disk_ = node_.make_disk_store(store_->folder());
  engine::Options options = node_.options;
  options.active = is_active_;
  options.store = store_.get();
  options.changelog = store_.get();
  options.disk = disk_.get();
  if (options.dead_letters != nullptr)
    options.dead_letters = &dead_letters_.emplace(node_, store_->pending());
  options.restore = {.drop_incompatible = start_.drops_incompatible_state};
  engine_ =
      std::make_unique<engine::Engine>(node_.plan.graph, options, static_cast<EngineHost&>(*this));
  lock.unlock();

  Outcome outcome = engine_->run();
  if (outcome.is_clean() || !store_->suspects_copy()) return outcome;
  log({}, host::Level::warn,
      "the local copy of the state is unusable, so all state is restored from the changelog: " +
          outcome.reason.substr(0, outcome.reason.find(';')));
  return std::nullopt;
}

void Partition::note_progress(RestoreProgress progress, const std::string& trouble) {
  if (is_ending_) throw engine::Interrupted{};
  const std::lock_guard lock(mutex_);
  status_.restore = progress;
  status_.trouble = trouble;
}

void Partition::set_active(bool active) {
  const std::lock_guard lock(mutex_);
  is_active_ = active;
  if (engine_) engine_->set_active(active);
}

void Partition::tap(std::string_view component, std::int64_t count) {
  const std::lock_guard lock(mutex_);
  if (engine_) engine_->tap(component, count);
}

void Partition::dead_letters_changed() {
  const std::lock_guard lock(mutex_);
  if (engine_) engine_->dead_letters_changed();
}

Partition::Status Partition::status() const {
  const std::lock_guard lock(mutex_);
  Status status = status_;
  status.is_restoring = !is_up_;
  if (!engine_) return status;
  engine::append_trouble(status.trouble, engine_->trouble());
  if (!is_up_) return status;
  status.given_up = engine_->given_up();
  status.statistics = engine_->statistics();
  return status;
}

std::optional<Outcome> Partition::outcome() const {
  const std::lock_guard lock(mutex_);
  return outcome_;
}

bool Partition::is_full(std::size_t limit) {
  if (!is_up_) return false;
  store_->pending().set_limit(limit);
  return store_->pending().is_full();
}

void Partition::request_checkpoint() {
  if (!is_up_) return;
  if (store_->pending().take_wish() || store_->pending().is_full()) {
    engine_->request_checkpoint({.done = [](engine::CheckpointRequest::Result) {}});
  } else {
    engine_->hasten_checkpoint();
  }
}

void Partition::confirm_commit() {
  GroupOffsets offsets = waiting_commit()->group_offsets();
  changelog_offset_ = offsets.extract({node_.plan.changelog_topic, number_}).mapped();
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [input, position] : offsets) status_.committed[input] = position.offset;
  }
  slot_.confirm();
}

void Partition::stop(std::chrono::milliseconds drain) {
  const std::lock_guard lock(mutex_);
  is_ending_ = true;
  if (engine_) engine_->stop(drain);
}

void Partition::abandon() {
  slot_.close();
  stop({});
}

SenderWatermarks& Partition::watermarks() {
  if (!watermarks_)
    watermarks_ = std::make_unique<SenderWatermarks>(node_.plan, store_->restored());
  return *watermarks_;
}

std::optional<engine::TaskId> Partition::origin_of(engine::TaskId task) const {
  const std::optional<std::size_t> vertex = node_.plan.origins[task.vertex];
  if (!vertex) return std::nullopt;
  return engine::TaskId{*vertex, static_cast<std::uint32_t>(number_)};
}

std::unique_ptr<host::Spout> Partition::make_spout(engine::TaskId task,
                                                   const host::Services& services) {
  const Offsets& positions = store_->restored().positions;
  SpoutSetup setup{services, *node_.cluster, store_->pending()};
  for (const auto& stream : node_.plan.repartitions) {
    if (stream.reader != task.vertex) continue;
    setup.positions.insert(*positions.find({stream.topic, number_}));
    return make_repartition_reader(setup, stream, watermarks());
  }
  std::vector<std::string> losses;
  const auto source =
      std::ranges::find(node_.plan.sources, task.vertex, &config::PartitionPlan::Source::vertex);
  for (const std::string& topic : source->topics) {
    for (const TopicPartition& input : node_.topics.share_of(topic, number_))
      setup.positions.insert(*positions.find(input));
    std::ranges::move(store_->losses_in(topic), std::back_inserter(losses));
  }
  return make_source(setup, node_.options.limits.tuple_bytes.value, std::move(losses));
}

std::unique_ptr<host::Bolt> Partition::make_bolt(engine::TaskId task,
                                                 const host::Services& services) {
  const BoltSetup setup{services, store_->pending(), node_.topics, number_};
  for (const auto& sink : node_.plan.sinks) {
    if (sink.vertex == task.vertex) return make_sink(setup, sink, *node_.cluster);
  }
  if (const auto origin = origin_of(task)) return node_.host.make_bolt(*origin, services);
  const auto stream = std::ranges::find(node_.plan.repartitions, task.vertex,
                                        &config::PartitionPlan::Repartition::writer);
  return make_repartition_writer(setup, *stream, watermarks());
}

std::unique_ptr<host::Grouping> Partition::make_grouping(const config::Graph::Vertex& /*custom*/,
                                                         std::uint32_t /*task_index*/,
                                                         host::TaskServices& /*emitter*/) {
  throw std::logic_error("a topology with a changelog has no CUSTOM grouping");
}

void Partition::log(std::optional<engine::TaskId> task, host::Level level, std::string_view text) {
  if (const auto origin = task ? origin_of(*task) : std::nullopt) {
    node_.host.log(origin, level, text);
    return;
  }
  const std::string component =
      task ? ", " + node_.plan.graph.vertices[task->vertex].component.id.text : "";
  node_.host.log({}, level, fmt::format("partition {}{}: {}", number_, component, text));
}

void Partition::up() {
  is_up_ = true;
  node_.wake_session();
}

void Partition::tapped(engine::TaskId task, const bh_stream& stream, engine::Values values,
                       bool is_input) {
  if (const auto origin = origin_of(task)) node_.host.tapped(*origin, stream, values, is_input);
}

}  // namespace bulkhead::changelog

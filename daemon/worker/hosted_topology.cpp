#include "daemon/worker/hosted_topology.hpp"

#include "config/node_json.hpp"
#include "config/secrets.hpp"
#include "daemon/storage/checkpoint_links.hpp"
#include "daemon/worker/bolt_inputs.hpp"
#include "daemon/worker/config_check.hpp"
#include "daemon/worker/disk_state.hpp"
#include "daemon/worker/report.hpp"
#include "daemon/worker/shell_setup.hpp"
#include "daemon/worker/uplink.hpp"
#include "isolation/namespace/exclusive_runtimes.hpp"
#include "isolation/namespace/threads.hpp"
#include "isolation/posix/random_id.hpp"

namespace bulkhead::worker {

HostedTopology::HostedTopology(protocol::Assignment assignment, bool isolated)
    : assignment_(std::move(assignment)),
      code_(assignment_, isolated),
      thread_([this] { conduct(); }) {}

void HostedTopology::conduct() {
  int leftovers = 0;
  // The main thread may have come to block signals for an earlier topology's sake.
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  // On a thread of its own, whose thread-local destructors have run before the release is told.
  std::jthread([&] {
    host_thread([&] {
      const engine::Outcome outcome = load_and_run();
      disk_.reset();
      checkpoints_.reset();
      dead_letters_.reset();
      send_event(name(), describe(outcome));
      if (!assignment_.trial) leftovers = code_.finalize();
    });
  }).join();
  clean_ = leftovers == 0 && code_.is_isolated();
  released_ = true;
  send_event(name(), protocol::event::Released{static_cast<std::uint32_t>(leftovers)});
}

engine::Outcome HostedTopology::load_and_run() {
  try {
    const std::unique_lock turn = await_turn_to_load();
    if (!turn) return {engine::Outcome::End::stopped};
    load();
  } catch (const isolation::OutOfStaticTls& error) {
    send_event(name(),
               protocol::event::Crowded{"its worker has no static TLS left for its libraries"});
    return {engine::Outcome::End::failed, error.what()};
  } catch (const isolation::RuntimeInUse& error) {
    // Without neighbours, two of its own namespaces have the runtime.
    if (!assignment_.own_output) return {engine::Outcome::End::refused, error.what()};
    const std::string text = error.what();
    send_event(name(), protocol::event::Crowded{text.substr(0, text.find('\n'))});
    return {engine::Outcome::End::failed, text};
  } catch (const std::system_error& error) {
    return {engine::Outcome::End::failed, error.what()};
  } catch (const std::runtime_error& error) {
    // The code does not link, or does not fit its definition.
    return {engine::Outcome::End::refused, error.what()};
  } catch (const std::exception& error) {
    return {engine::Outcome::End::failed, error.what()};
  }
  send_event(name(), protocol::event::Loaded{});
  if (assignment_.trial) return {engine::Outcome::End::finished};
  return run();
}

engine::Outcome HostedTopology::run() {
  using End = engine::Outcome::End;
  engine::Outcome outcome = engine_->run();
  request([this] {
    streams_over_ = true;
    if (!graph_.plans.empty()) activity_changed(pipelines_->is_active());
  });
  // Pipelines go on when the streams have finished.
  if (!outcome.is_clean()) pipelines_->stop({}, topology_.settings.task_grace);
  const std::string failure = pipelines_->join();
  if (stopping_ && outcome.end == End::finished && !graph_.plans.empty())
    outcome.end = End::stopped;
  if (!failure.empty() && outcome.end != End::failed && outcome.end != End::refused)
    outcome = {End::failed, failure};
  const std::lock_guard lock(mutex_);
  report_running();
  running_ = false;
  return outcome;
}

/// The loader serves one at a time anyway. Waiting here keeps a neighbour's static constructors out
/// of this topology's time limit, and lets it be stopped meanwhile.
std::unique_lock<std::timed_mutex> HostedTopology::await_turn_to_load() {
  static std::timed_mutex loader;
  std::unique_lock turn(loader, std::try_to_lock);
  if (turn) return turn;
  send_event(name(), protocol::event::Waiting{});
  while (!stopping_ && !turn.try_lock_for(std::chrono::milliseconds(20))) {
  }
  if (turn) send_event(name(), protocol::event::Loading{});
  return turn;
}

void HostedTopology::load() {
  const auto limits = config::Limits::with(assignment_.limits);
  config::Diagnostics faults;
  config::Node definition = config::decode(assignment_.definition);
  config::reveal(definition, assignment_.secrets);
  topology_ = config::read_topology(definition, limits, faults);
  graph_ = config::reconcile(topology_, code_.registry(), faults);
  if (assignment_.once) graph_ = {.plans = std::move(graph_.plans), .guarantee = graph_.guarantee};
  {
    // Half of the limit, so that a constructor's stack is known by the time that it is given up on.
    const std::lock_guard lock(mutex_);
    patience_ = std::chrono::milliseconds(500) * limits.load_seconds.value;
  }
  code_.load(graph_);
  if (!graph_.plans.empty() || topology_.state.changelog) calls_.expect_further_threads();

  topology_.config.set("topology.limit.tuple-bytes",
                       config::Node::scalar(std::to_string(limits.tuple_bytes.value)));
  topology_.config.set(
      "topology.guarantee",
      config::Node::scalar(config::guarantee_names.at(static_cast<std::size_t>(graph_.guarantee))));
  if (const protocol::Seek& seek = assignment_.restore_options.seek; !seek.spout.empty()) {
    topology_.config.set("topology.seek.spout", config::Node::scalar(seek.spout));
    topology_.config.set("topology.seek.to", config::Node::scalar(seek.to));
    topology_.config.set("topology.seek.id", config::Node::scalar(std::to_string(seek.id)));
  }
  if (assignment_.restore_options.drops())
    topology_.config.set("topology.drops-state", config::Node::scalar("true"));
  tell_bolts_their_inputs(graph_);
  if (assignment_.trial) topology_.config.set("topology.trial", config::Node::scalar("true"));
  announce_restore();
  factory_ = std::make_unique<ComponentFactory>(assignment_, code_, topology_, least_level_);
  if (assignment_.trial) {
    check_builtin_configs(graph_, *factory_);
    return;
  }
  auto pipelines = std::make_unique<HostedPipelines>(
      assignment_, graph_, topology_.settings, *factory_,
      HostedPipelines::Hooks{std::bind_front(&HostedTopology::attend, this),
                             [this] { stop(topology_.settings.task_grace); }});
  auto engine = make_streams(assignment_, topology_, graph_, engine_options(limits), *this);
  const std::lock_guard lock(mutex_);
  patience_ = topology_.settings.stuck_after;
  pipelines_ = std::move(pipelines);
  engine_ = std::move(engine);
  running_ = true;
  for (const auto& action : std::exchange(early_requests_, {})) action();
}

void HostedTopology::announce_restore() {
  if (assignment_.trial || assignment_.state_folder.empty()) return;
  const std::string kind = storage::CheckpointFiles::restore_kind_of(assignment_.state_folder);
  if (kind.empty()) return;
  const auto id = posix::random_id();
  topology_.config.set("topology.restore.kind", config::Node::scalar(kind));
  topology_.config.set("topology.restore.id", config::Node::scalar(std::to_string(id)));
  if (assignment_.restore_options.accept_loss)
    topology_.config.set("topology.restore.accept-loss", config::Node::scalar("true"));
}

engine::Options HostedTopology::engine_options(const config::Limits& limits) {
  const auto masks = config::masks_of(assignment_.secrets, topology_.settings.concealed);
  if (!assignment_.state_folder.empty() && !graph_.vertices.empty()) {
    checkpoints_ = std::make_unique<storage::CheckpointFiles>(
        assignment_.state_folder,
        [this](const std::string& text) { log({}, host::Level::warn, text); },
        storage::CheckpointExpectation{assignment_.last_checkpoint,
                                       assignment_.restore_options.accept_loss});
    // With a changelog each partition has its own stores, and the first only holds the folder.
    if (!topology_.state.changelog) disk_ = make_disk_store(topology_, assignment_.state_folder);
    if (!assignment_.is_state_temporary) {
      dead_letters_ = std::make_unique<storage::DeadLetterFile>(
          assignment_.state_folder,
          [masks](std::string text) { return config::conceal(std::move(text), masks); });
    }
    // What the children of an earlier worker have left.
    for (const std::filesystem::path& path :
         std::filesystem::directory_iterator(assignment_.state_folder)) {
      if (path.filename().string().starts_with("bulkhead-pids-")) std::filesystem::remove_all(path);
    }
  }
  engine::Options options{topology_.settings, graph_.guarantee, limits, assignment_.active};
  const protocol::RestoreOptions& restore_options = assignment_.restore_options;
  options.store = checkpoints_.get();
  options.dead_letters = dead_letters_.get();
  options.disk = disk_.get();
  if (topology_.state.backend == config::Backend::disk) options.disk_cache = &cache_budget();
  options.masks = masks;
  options.run = assignment_.run;
  options.restore = {restore_options.fresh, restore_options.drop_state,
                     restore_options.drop_incompatible};
  options.keeps_state_per_node = topology_.state.is_per_node;
  options.refuses_keyed_state = restore_options.refuse_keyed_state &&
                                !topology_.state.is_per_node && !topology_.state.changelog;
  for (const auto& [spout, position, tries, skip, reason, task, since] :
       assignment_.poison_records) {
    options.poison_records.push_back({spout, position, tries, skip, reason, {}, since});
    if (task != protocol::PoisonRecord::any_task) options.poison_records.back().task = task;
  }
  return options;
}

void HostedTopology::set_active(bool active) {
  request([this, active] {
    engine_->set_active(active);
    pipelines_->set_active(active);
    if (streams_over_) activity_changed(active);
  });
}

void HostedTopology::request(std::function<void()> action) {
  const std::lock_guard lock(mutex_);
  if (engine_) {
    action();
  } else {
    early_requests_.push_back(std::move(action));
  }
}

void HostedTopology::finish() {
  request([this] {
    engine_->finish();
    pipelines_->stop({}, topology_.settings.task_grace);
  });
}

void HostedTopology::stop(std::chrono::milliseconds drain) {
  stopping_ = true;
  request([this, drain] {
    engine_->stop(drain);
    pipelines_->stop(drain / 2, drain * 9 / 10);
  });
  // Whatever will hold the stop up gets into the log before the worker is killed.
  const std::lock_guard lock(mutex_);
  patience_ = std::min(patience_, drain / 2);
}

void HostedTopology::trigger(const std::string& pipeline, std::optional<std::int64_t> iteration) {
  request([this, pipeline, iteration] { pipelines_->trigger(pipeline, iteration); });
}

void HostedTopology::tap(const std::string& component, std::int64_t count) {
  const std::lock_guard lock(mutex_);
  if (engine_) engine_->tap(component, count);
}

void HostedTopology::dead_letters_changed() {
  request([this] { engine_->dead_letters_changed(); });
}

void HostedTopology::backfills_changed() {
  request([this] { pipelines_->reread_backfills(); });
}

void HostedTopology::pin_checkpoint(const protocol::order::Pin& pin) {
  using Result = engine::CheckpointRequest::Result;
  const auto link = [this, folder = pin.folder](Result result) {
    protocol::event::Pinned pinned{folder, result != Result::run_ended,
                                   result == Result::consistent};
    try {
      if (pinned.is_running) storage::link_checkpoints(assignment_.state_folder, folder);
    } catch (const std::system_error& error) {
      pinned.error = error.what();
    }
    send_event(name(), std::move(pinned));
  };
  request([=, this] {
    try {
      engine_->request_checkpoint({pin.wants_consistent_cut, link});
    } catch (const std::runtime_error& refusal) {
      send_event(name(), protocol::event::Pinned{.folder = pin.folder, .error = refusal.what()});
    }
  });
}

bool HostedTopology::report() {
  const std::lock_guard lock(mutex_);
  if (calls_.sample(patience_)) send_event(name(), protocol::event::Resumed{});
  if (calls_.finds_deadlock()) send_event(name(), protocol::event::Deadlocked{});
  if (!running_) return true;
  const bool has_worked = report_running();
  advise_on_blocking();
  return has_worked;
}

void HostedTopology::advise_on_blocking() {
  const std::set<std::string> blockers = calls_.blockers();
  for (const auto& [component, type] : graph_.vertices) {
    const std::string& id = component.id.text;
    if (!blockers.contains(id) || component.own_threads || graph_.vertices.size() == 1 ||
        type.linker_namespace == config::builtin_namespace || !advised_.insert(id).second)
      continue;
    send_log(
        name(), "", 0, host::Level::warn,
        component.label() +
            " often blocks, which holds up the other tasks of its thread; give it `threads: own`");
  }
}

bool HostedTopology::report_running() {
  code_.report_libraries();
  protocol::event::Counts counts = engine_->counts();
  counts.pipelines = pipelines_->describe();
  if (topology_.state.backend == config::Backend::memory) {
    if (const auto warning = memory_advice_.look(counts.components, topology_.limits.memory))
      log({}, host::Level::warn, *warning);
  }
  std::uint64_t tuples = 0;
  for (const auto& component : counts.components) tuples += component.emitted + component.executed;
  const bool has_worked = std::exchange(tuples_, tuples) != tuples || !counts.pipelines.empty();
  if (!sent_counts_ || has_news(*sent_counts_, counts)) {
    sent_counts_ = counts;
    send_event(name(), std::move(counts));
  }
  return has_worked;
}

void HostedTopology::host_thread(const std::function<void()>& body) { attend(body, true); }

void HostedTopology::attend(const std::function<void()>& body, bool watched) {
  isolation::this_thread.home = &home_;
  isolation::provide_signal_stack();
  code_.attach_thread();
  watched ? calls_.watch(body) : body();
}

std::unique_ptr<host::Spout> HostedTopology::make_spout(engine::TaskId task,
                                                        const host::Services& services) {
  const auto& [component, type] = graph_.vertices[task.vertex];
  if (type.linker_namespace != config::builtin_namespace) calls_.note_plugin_on_this_thread();
  if (!component.command.arguments.empty()) {
    return multilang::make_spout(shell_setup(assignment_, topology_, graph_, task, *factory_),
                                 services);
  }
  return host::make_native_spout(factory_->native(component, type, task.index), services);
}

std::unique_ptr<host::Bolt> HostedTopology::make_bolt(engine::TaskId task,
                                                      const host::Services& services) {
  const auto& [component, type] = graph_.vertices[task.vertex];
  if (type.linker_namespace != config::builtin_namespace) calls_.note_plugin_on_this_thread();
  if (!component.command.arguments.empty()) {
    return multilang::make_bolt(shell_setup(assignment_, topology_, graph_, task, *factory_),
                                services);
  }
  host::NativeTask native = factory_->native(component, type, task.index);
  native.task_count = engine_->task_count(component);
  return host::make_native_bolt(native, services);
}

std::unique_ptr<host::Grouping> HostedTopology::make_grouping(const config::Graph::Vertex& custom,
                                                              std::uint32_t task_index,
                                                              host::TaskServices& emitter) {
  calls_.note_plugin_on_this_thread();
  return host::make_native_grouping(factory_->native(custom.component, custom.type, task_index),
                                    emitter);
}

void HostedTopology::log(std::optional<engine::TaskId> task, host::Level level,
                         std::string_view text) {
  send_log(name(), task ? graph_.vertices[task->vertex].component.id.text : "",
           task ? task->index : 0, level, text);
}

void HostedTopology::activity_changed(bool active) {
  send_event(name(), protocol::event::Activity{active});
}

void HostedTopology::tapped(engine::TaskId task, const bh_stream& stream, engine::Values values,
                            bool is_input) {
  protocol::event::Tapped tuple = describe(stream, values);
  tuple.component = graph_.vertices[task.vertex].component.id.text;
  tuple.task = task.index;
  tuple.direction = is_input ? "in" : "out";
  send_event(name(), std::move(tuple));
}

void HostedTopology::passed(const std::vector<engine::PoisonRecord>& records) {
  send_event(name(), protocol::event::Passed{describe(records)});
}

void HostedTopology::will_repeat(const std::string& text) {
  send_event(name(), protocol::event::Repeats{text});
}

void HostedTopology::up() {
  {
    const std::lock_guard lock(mutex_);
    report_running();
  }
  send_event(name(), protocol::event::Up{});
  pipelines_->start();
}

}  // namespace bulkhead::worker

#include "daemon/worker/hosted_topology.hpp"

#include "config/node_json.hpp"
#include "config/secrets.hpp"
#include "daemon/worker/uplink.hpp"
#include "isolation/namespace/threads.hpp"

namespace bulkhead::worker {

using nlohmann::json;

HostedTopology::HostedTopology(protocol::Assignment assignment, bool isolated)
    : assignment_(std::move(assignment)),
      code_(assignment_, isolated),
      thread_([this] { conduct(); }) {}

void HostedTopology::conduct() {
  int leftovers = 0;
  // On a thread of its own, whose thread-local destructors have run before the release is told.
  std::jthread([&] {
    host_thread([&] {
      const engine::Outcome outcome = load_and_run();
      constexpr std::array ends{"finished", "stopped", "failed"};
      send_event(name(), "ended",
                 {{"end", ends.at(static_cast<std::size_t>(outcome.end))},
                  {"reason", outcome.reason},
                  {"given_up", outcome.given_up}});
      if (!assignment_.trial) leftovers = code_.finalize();
    });
  }).join();
  clean_ = leftovers == 0 && code_.is_isolated();
  released_ = true;
  send_event(name(), "released", {{"leftovers", leftovers}});
}

engine::Outcome HostedTopology::load_and_run() {
  try {
    const std::unique_lock turn = await_turn_to_load();
    if (!turn) return {engine::Outcome::End::stopped};
    load();
  } catch (const isolation::OutOfStaticTls& error) {
    send_event(name(), "crowded");
    return {engine::Outcome::End::failed, error.what()};
  } catch (const std::exception& error) {
    return {engine::Outcome::End::failed, error.what()};
  }
  send_event(name(), "loaded");
  if (assignment_.trial) return {engine::Outcome::End::finished};
  return run();
}

engine::Outcome HostedTopology::run() {
  using End = engine::Outcome::End;
  engine::Outcome outcome = engine_->run();
  // Pipelines go on when the streams have finished.
  if (outcome.end == End::failed) pipelines_->stop({}, topology_.settings.task_grace);
  const std::string failure = pipelines_->join();
  if (stopping_ && outcome.end == End::finished && !graph_.plans.empty())
    outcome.end = End::stopped;
  if (!failure.empty() && outcome.end != End::failed) outcome = {End::failed, failure};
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
  send_event(name(), "waiting");
  while (!stopping_ && !turn.try_lock_for(std::chrono::milliseconds(20))) {
  }
  if (turn) send_event(name(), "loading");
  return turn;
}

void HostedTopology::load() {
  const auto limits = config::Limits::with(assignment_.limits);
  config::Diagnostics faults;
  config::Node definition = config::decode(assignment_.definition);
  config::reveal(definition, assignment_.secrets);
  topology_ = config::read_topology(definition, limits, faults);
  graph_ = config::reconcile(topology_, code_.registry(), faults);
  if (assignment_.once) graph_ = {.plans = std::move(graph_.plans)};
  {
    // Half of the limit, so that a constructor's stack is known by the time that it is given up on.
    const std::lock_guard lock(mutex_);
    patience_ = std::chrono::milliseconds(500) * limits.load_seconds.value;
  }
  code_.load(graph_);

  topology_.config.set("topology.limit.tuple-bytes",
                       config::Node::scalar(std::to_string(limits.tuple_bytes.value)));
  workshop_ = std::make_unique<Workshop>(assignment_, code_, topology_.config);
  if (assignment_.trial) return;
  auto pipelines = std::make_unique<HostedPipelines>(
      assignment_, graph_, topology_.settings, *workshop_,
      HostedPipelines::Hooks{std::bind_front(&HostedTopology::attend, this),
                             [this] { stop(topology_.settings.task_grace); }});
  auto engine = std::make_unique<engine::Engine>(
      graph_, engine::Options{topology_.settings, topology_.guarantee, limits.tuple_bytes},
      static_cast<Surroundings&>(*this));
  const std::lock_guard lock(mutex_);
  patience_ = topology_.settings.stuck_after;
  pipelines_ = std::move(pipelines);
  engine_ = std::move(engine);
  running_ = true;
  for (const auto& action : std::exchange(early_requests_, {})) action();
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

void HostedTopology::trigger(const std::string& pipeline) {
  request([this, pipeline] { pipelines_->trigger(pipeline); });
}

void HostedTopology::report() {
  const std::lock_guard lock(mutex_);
  if (calls_.sample(patience_)) send_event(name(), "resumed");
  if (running_) report_running();
}

void HostedTopology::report_running() {
  code_.report_libraries();
  json counts = json::array();
  for (std::size_t i = 0; const engine::Statistics& counted : engine_->statistics()) {
    const config::Graph::Vertex& vertex = graph_.vertices[i++];
    counts.push_back({{"id", vertex.component.id.text},
                      {"kind", to_string(vertex.component.role)},
                      {"className", vertex.type.name},
                      {"namespace", vertex.type.linker_namespace},
                      {"parallelism", vertex.component.parallelism},
                      {"executed", counted.executed},
                      {"emitted", counted.emitted},
                      {"acked", counted.acked},
                      {"failed", counted.failed},
                      {"metrics", counted.metrics}});
  }
  const json all{{"components", std::move(counts)}, {"pipelines", pipelines_->describe()}};
  if (std::exchange(counts_, all) != all) send_event(name(), "counts", all);
}

void HostedTopology::host_thread(const std::function<void()>& body) { attend(body, true); }

void HostedTopology::attend(const std::function<void()>& body, bool watched) {
  isolation::this_thread.home = &home_;
  isolation::provide_signal_stack();
  code_.attach_thread();
  watched ? calls_.watch(body) : body();
}

std::unique_ptr<host::Spout> HostedTopology::make_spout(engine::TaskId task,
                                                        host::TaskServices& services) {
  const auto& [component, type] = graph_.vertices[task.vertex];
  return host::make_native_spout(workshop_->native(component, type, task.index), services);
}

std::unique_ptr<host::Bolt> HostedTopology::make_bolt(engine::TaskId task,
                                                      host::TaskServices& services) {
  const auto& [component, type] = graph_.vertices[task.vertex];
  return host::make_native_bolt(workshop_->native(component, type, task.index), services);
}

void HostedTopology::log(engine::TaskId task, host::Level level, std::string_view text) {
  send_log(name(), graph_.vertices[task.vertex].component.id.text, task.index, level, text);
}

void HostedTopology::up() {
  {
    const std::lock_guard lock(mutex_);
    report_running();
  }
  send_event(name(), "up");
  pipelines_->start();
}

}  // namespace bulkhead::worker

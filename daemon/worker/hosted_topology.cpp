#include "daemon/worker/hosted_topology.hpp"

#include "config/node_json.hpp"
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
  engine::Outcome outcome = engine_->run();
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
  topology_ = config::read_topology(config::decode(assignment_.definition), limits, faults);
  std::vector<std::string> namespaces;
  namespaces.reserve(assignment_.namespaces.size());
  for (const protocol::Namespace& space : assignment_.namespaces) namespaces.push_back(space.name);
  graph_ = config::reconcile(topology_, namespaces, code_.classes(), faults);
  {
    // Half of the limit, so that a constructor's stack is known by the time that it is given up on.
    const std::lock_guard lock(mutex_);
    patience_ = std::chrono::milliseconds(500) * limits.load_seconds.value;
  }
  code_.load(graph_);

  topology_.config.set("topology.limit.tuple-bytes",
                       config::Node::scalar(std::to_string(limits.tuple_bytes.value)));
  config_ = std::make_unique<ConfigValues>(topology_.config);
  for (const config::Graph::Vertex& vertex : graph_.vertices) {
    environments_.emplace_back(assignment_, vertex.component, *config_);
    annotations_.push_back(code_.annotation(vertex.type));
  }
  const std::lock_guard lock(mutex_);
  patience_ = topology_.settings.stuck_after;
  engine_ = std::make_unique<engine::Engine>(
      graph_, engine::Options{topology_.settings, topology_.guarantee, limits.tuple_bytes},
      static_cast<Surroundings&>(*this));
  running_ = !assignment_.trial;
  if (early_request_) early_request_(*engine_);
}

void HostedTopology::finish() {
  const std::lock_guard lock(mutex_);
  early_request_ = [](engine::Engine& engine) { engine.finish(); };
  if (engine_) early_request_(*engine_);
}

void HostedTopology::stop(std::chrono::milliseconds drain) {
  const std::lock_guard lock(mutex_);
  stopping_ = true;
  // Whatever will hold the stop up gets into the log before the worker is killed.
  patience_ = std::min(patience_, drain / 2);
  early_request_ = [drain](engine::Engine& engine) { engine.stop(drain); };
  if (engine_) early_request_(*engine_);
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
  if (counts == counts_) return;
  counts_ = counts;
  send_event(name(), "counts", {{"components", std::move(counts)}});
}

void HostedTopology::host_thread(const std::function<void()>& body) {
  isolation::this_thread.home = &home_;
  isolation::provide_signal_stack();
  code_.attach_thread();
  calls_.watch(body);
}

host::NativeTask HostedTopology::native_task(engine::TaskId task) {
  const config::Graph::Vertex& vertex = graph_.vertices[task.vertex];
  return {annotations_[task.vertex],
          {name(), vertex.type.linker_namespace, vertex.component.id.text, task.index},
          vertex.component.parallelism,
          &environments_[task.vertex]};
}

std::unique_ptr<host::Spout> HostedTopology::make_spout(engine::TaskId task,
                                                        host::TaskServices& services) {
  return host::make_native_spout(native_task(task), services);
}

std::unique_ptr<host::Bolt> HostedTopology::make_bolt(engine::TaskId task,
                                                      host::TaskServices& services) {
  return host::make_native_bolt(native_task(task), services);
}

void HostedTopology::log(engine::TaskId task, host::Level level, std::string_view text) {
  environments_[task.vertex].log(task.index, level, text);
}

void HostedTopology::up() {
  {
    const std::lock_guard lock(mutex_);
    report_running();
  }
  send_event(name(), "up");
}

}  // namespace bulkhead::worker

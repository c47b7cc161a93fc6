#include "tests/unit/test_engine.hpp"

#include "wrappers/host/call_guards.hpp"

namespace bulkhead::test {
namespace {

std::array<bh_value, 3> values_of(const Fields& fields) {
  std::array<bh_value, 3> values{};
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = {BH_INTEGER, 0, {fields[i]}};
  return values;
}

class NoEnvironment final : public host::Environment {
  void log(std::uint32_t /*task*/, host::Level /*level*/, std::string_view /*text*/) override {}
  [[nodiscard]] const bh_value* config(std::string_view /*key*/,
                                       host::Scalars /*scalars*/) const override {
    return nullptr;
  }
  [[nodiscard]] std::string_view file(std::string_view /*id*/) const override { return {}; }
  [[nodiscard]] std::string_view data_folder() const override { return {}; }
  [[nodiscard]] int standard_stream(int /*which*/) const override { return -1; }
};

template <class Interface>
class Scripted : public Interface {
 public:
  Scripted(const Behaviour& behaviour, engine::TaskId id, const host::Services& services,
           bool uses_batches)
      : behaviour_(behaviour), handle_{services, environment_}, self_{id, handle_} {
    if (uses_batches) self_.batch = &services.stream->batch();
  }

  void open() override { call(behaviour_.open); }
  void close() override {
    self_.held.clear();
    self_.forgotten.clear();
  }
  void snapshot(std::uint64_t /*checkpoint*/) override { call(behaviour_.snapshot); }
  void committed(std::uint64_t /*checkpoint*/) override {}

 protected:
  template <class Function, class... Arguments>
  void call(const Function& function, const Arguments&... arguments) {
    // The engine must never call into an instance that is already in a call.
    if (std::exchange(in_call_, true)) std::abort();
    const std::shared_ptr<void> leave(nullptr, [this](void*) { in_call_ = false; });
    const isolation::ContextScope scope(&context_);
    if (function) function(self_, arguments...);
  }

  [[nodiscard]] bh_batch* batch() const { return self_.batch; }

  const Behaviour& behaviour_;

 private:
  NoEnvironment environment_;
  bh_task handle_;
  isolation::Context context_{.task = &handle_};
  Self self_;
  bool in_call_ = false;
};

class ScriptedSpout final : public Scripted<host::Spout> {
 public:
  using Scripted::Scripted;
  host::Poll next_tuple() override {
    host::Poll result{};
    call(std::function([&](Self& self) { result = behaviour_.next_tuple(self); }));
    return result;
  }
  [[nodiscard]] bool emits_batches() const override { return batch() != nullptr; }
  host::Poll next_tuples(std::uint32_t most) override {
    host::Poll result{};
    detail::poll_for_rows(*batch(), most, [&] {
      result = next_tuple();
      return result == host::Poll::more ? BH_OK : BH_IDLE;
    });
    return result;
  }
  void ack(std::uint64_t id) override { call(behaviour_.ack, id); }
  void fail(std::uint64_t id, const bh_failure& failure) override {
    call(behaviour_.fail, id, failure);
  }
  void activate() override {}
  void deactivate() override {}
};

class ScriptedBolt final : public Scripted<host::ServerBolt> {
 public:
  using Scripted::Scripted;
  void execute(const bh_tuple& input) override { call(behaviour_.execute, input); }
  Entry entry() override {
    Entry entry = ServerBolt::entry();
    if (batch() == nullptr) return entry;
    entry.execute_batch = [](void* self) {
      auto& bolt = static_cast<ScriptedBolt&>(*static_cast<ServerBolt*>(self));
      return host::as_server([&](const isolation::Context* /*caller*/) -> bh_status {
        detail::execute_rows(*bolt.batch(), [&](const bh_tuple& input) { bolt.execute(input); });
        return BH_OK;
      });
    };
    return entry;
  }
  void tick() override { call(behaviour_.tick); }
  void flush() override { call(behaviour_.flush); }
  void finish() override { call(behaviour_.finish); }
  [[nodiscard]] bool has_snapshot_or_flush() const override {
    return behaviour_.snapshot || behaviour_.flush;
  }
};

class ByParity final : public host::Grouping {
  void open() override {}
  void close() override {}
  void choose(const bh_tuple& tuple, std::span<std::uint8_t> chosen) override {
    for (std::size_t i = fields_of(tuple)[0] % 2; i < chosen.size(); i += 2) chosen[i] = 1;
  }
};

}  // namespace

host::State& Self::open(std::uint32_t scope, std::string_view name) const {
  return handle.services.stream->open_state(
      {sizeof(bh_state_spec), scope, host::text(name), host::text("integer")});
}

std::unique_ptr<host::Grouping> TestEngine::make_grouping(const config::Graph::Vertex& /*custom*/,
                                                          std::uint32_t /*task_index*/,
                                                          host::TaskServices& /*emitter*/) {
  return std::make_unique<ByParity>();
}

Fields fields_of(const bh_tuple& tuple) {
  return {tuple.values[0].as.integer, tuple.values[1].as.integer, tuple.values[2].as.integer};
}

std::int64_t value_in(host::State& state) {
  const bh_value* value = state.get();
  return value != nullptr ? value->as.integer : 0;
}

void store_in(host::State& state, std::int64_t number) { state.set({BH_INTEGER, 0, {number}}); }

void Self::send(engine::Values values, bh_emit request) const {
  request.size = sizeof request;
  request.values = values.data();
  request.value_count = values.size();
  request.task_id = direct_to;
  if (direct_to != 0) request.flags |= BH_EMIT_DIRECT;
  const bh_root root{request.id, request.source, request.offset};
  if (batch != nullptr && (request.flags & ~BH_EMIT_TRACKED) == 0 &&
      detail::add_row(*batch, request.stream, values.data(), values.size(),
                      request.flags != 0 ? &root : nullptr))
    return;
  const bh_status status = request.flags == 0 ? calls.emit(&handle, values.data(), values.size())
                                              : calls.emit_with(&handle, &request);
  if (status != BH_OK) host::throw_plugin_error(status);
}

void Self::emit(const Fields& fields) const { send(values_of(fields)); }

void Self::emit_tracked(std::uint64_t root, const Fields& fields) const {
  send(values_of(fields), {.flags = BH_EMIT_TRACKED, .id = root});
}

void Self::emit_anchored_to_held(const Fields& fields) const {
  std::vector<bh_held*> anchors;
  anchors.reserve(held.size());
  for (const auto& tuple : held) anchors.push_back(tuple.get());
  send(values_of(fields),
       {.flags = BH_EMIT_ANCHORED, .anchors = anchors.data(), .anchor_count = anchors.size()});
}

config::Component& TestEngine::add(Behaviour behaviour, std::uint32_t parallelism) {
  const config::Component component{
      .role = behaviour.next_tuple ? config::Role::spout : config::Role::bolt,
      .id = {"c" + std::to_string(behaviours_.size())},
      .parallelism = parallelism,
      .max_pending = 1024};
  behaviours_.push_back(std::move(behaviour));
  graph_.vertices.push_back({component, {.streams = {{"default", {"key", "origin", "serial"}}}}});
  return graph_.vertices.back().component;
}

void TestEngine::connect(std::size_t from, std::size_t to, config::Grouping grouping) {
  using config::Grouping;
  config::Graph::Edge& edge = graph_.edges.emplace_back(config::Graph::Edge{from, 0, to, grouping});
  if (grouping == Grouping::fields || grouping == Grouping::partial_key) edge.key = {0};
  if (grouping == Grouping::custom) edge.custom.emplace();
}

void TestEngine::connect_in_chain() {
  for (std::size_t to = 1; to < graph_.vertices.size(); ++to) connect(to - 1, to);
}

void TestEngine::set_field_count(std::size_t vertex, std::size_t count) {
  auto& fields = graph_.vertices[vertex].type.streams[0].fields;
  fields.clear();
  for (std::size_t i = 0; i < count; ++i) fields.push_back("f" + std::to_string(i));
}

void TestEngine::connect_failed(std::size_t from, std::size_t to) {
  graph_.vertices[from].type.streams.push_back({"failed", {"key", "origin", "serial", "reason"}});
  graph_.edges.push_back({from, 1, to, config::Grouping::shuffle});
}

engine::Outcome TestEngine::run() {
  const auto next =
      std::make_shared<engine::Engine>(graph_, options, static_cast<EngineHost&>(*this));
  {
    const std::lock_guard lock(mutex_);
    engine_ = next;
  }
  engine::Outcome outcome = next->run();
  passed(outcome.poison_records);
  options.poison_records.insert(options.poison_records.end(), outcome.poison_records.begin(),
                                outcome.poison_records.end());
  return outcome;
}

std::shared_ptr<engine::Engine> TestEngine::engine() const {
  const std::lock_guard lock(mutex_);
  return engine_;
}

std::string TestEngine::logged() const {
  const std::lock_guard lock(mutex_);
  return log_;
}

void TestEngine::log(std::optional<engine::TaskId> /*task*/, host::Level /*level*/,
                     std::string_view text) {
  const std::lock_guard lock(mutex_);
  log_.append(text) += '\n';
}

void TestEngine::passed(const std::vector<engine::PoisonRecord>& records) {
  const std::lock_guard lock(mutex_);
  for (const engine::PoisonRecord& record : records) {
    std::erase_if(options.poison_records, [&](const engine::PoisonRecord& known) {
      return known.spout == record.spout && known.position == record.position;
    });
  }
}

std::unique_ptr<host::Spout> TestEngine::make_spout(engine::TaskId task,
                                                    const host::Services& services) {
  return std::make_unique<ScriptedSpout>(behaviours_[task.vertex], task, services, uses_batches);
}

std::unique_ptr<host::Bolt> TestEngine::make_bolt(engine::TaskId task,
                                                  const host::Services& services) {
  return std::make_unique<ScriptedBolt>(behaviours_[task.vertex], task, services, uses_batches);
}

}  // namespace bulkhead::test

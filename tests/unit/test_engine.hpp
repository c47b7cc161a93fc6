// An engine whose components are lambdas. Every tuple has three integers: key, origin and serial.
#pragma once

#include <array>
#include <set>

#include "daemon/engine/runtime/engine.hpp"
#include "wrappers/host/host_calls.hpp"

namespace bulkhead::test {

using Fields = std::array<std::int64_t, 3>;

Fields fields_of(const bh_tuple& tuple);
/// For a state of integers, in which nothing counts as 0.
std::int64_t value_in(host::State& state);
void store_in(host::State& state, std::int64_t number);

/// One task, as its behaviour sees it.
struct Self {
  engine::TaskId id;
  bh_task& handle;
  const bh_host& calls = *handle.services.table.calls;
  bh_batch* batch = nullptr;  ///< null unless it takes and emits batches
  std::int64_t count = 0;
  std::uint32_t direct_to = 0;  ///< the task that emits go to, if any
  std::vector<std::unique_ptr<bh_held>> held;
  /// Held tuples that it does not mean to answer, each with the time at which it drops them.
  std::vector<std::pair<engine::Instant, std::unique_ptr<bh_held>>> forgotten;
  std::set<std::int64_t> unacked;

  [[nodiscard]] host::SpoutServices& spout() const { return *handle.services.spout; }
  [[nodiscard]] host::BoltServices& bolt() const { return *handle.services.bolt; }
  /// Emits go through the table of calls, as a plugin's do.
  void send(engine::Values values, bh_emit request = {}) const;
  void emit(const Fields& fields) const;
  void emit_tracked(std::uint64_t root, const Fields& fields) const;
  /// A state of integers.
  [[nodiscard]] host::State& open(std::uint32_t scope, std::string_view name) const;
  void emit_anchored_to_held(const Fields& fields) const;
};

/// What is left empty does nothing.
struct Behaviour {
  std::function<host::Poll(Self&)> next_tuple;
  std::function<void(Self&, std::uint64_t)> ack;
  std::function<void(Self&, std::uint64_t, const bh_failure&)> fail;
  std::function<void(Self&, const bh_tuple&)> execute;
  std::function<void(Self&)> open;
  std::function<void(Self&)> tick;
  std::function<void(Self&)> flush;
  std::function<void(Self&)> finish;
  std::function<void(Self&)> snapshot;
};

class TestEngine : private engine::EngineHost {
 public:
  engine::Options options;
  /// Whether its components do as those of today's SDK, or as those of the first.
  bool uses_batches = true;

  /// It is a spout if it has next_tuple. Add them in graph order.
  config::Component& add(Behaviour behaviour, std::uint32_t parallelism = 1);
  config::Component& component(std::size_t vertex) { return graph_.vertices[vertex].component; }
  /// FIELDS and PARTIAL_KEY group by the key. CUSTOM goes to the tasks whose index is as even as
  /// it.
  void connect(std::size_t from, std::size_t to,
               config::Grouping grouping = config::Grouping::shuffle);
  /// Each component to the next, by SHUFFLE.
  void connect_in_chain();
  /// Its tuples have that many values of any type, of which the first is the key.
  void set_field_count(std::size_t vertex, std::size_t count);
  /// The spout's stream `failed`.
  void connect_failed(std::size_t from, std::size_t to);
  /// It may run again, and then knows the poison records of the runs before.
  engine::Outcome run();
  /// That of the last run.
  std::shared_ptr<engine::Engine> engine() const;
  std::string logged() const;

 private:
  void host_thread(const std::function<void()>& body) override { body(); }
  std::unique_ptr<host::Spout> make_spout(engine::TaskId task,
                                          const host::Services& services) override;
  std::unique_ptr<host::Bolt> make_bolt(engine::TaskId task,
                                        const host::Services& services) override;
  std::unique_ptr<host::Grouping> make_grouping(const config::Graph::Vertex& custom,
                                                std::uint32_t task_index,
                                                host::TaskServices& emitter) override;
  void log(std::optional<engine::TaskId> task, host::Level level, std::string_view text) override;
  void up() override {}
  void passed(const std::vector<engine::PoisonRecord>& records) override;
  void will_repeat(const std::string& text) override { log({}, host::Level::warn, text); }

  config::Graph graph_;
  std::vector<Behaviour> behaviours_;
  mutable std::mutex mutex_;  ///< guards the next two, and the options' poison records
  std::shared_ptr<engine::Engine> engine_;
  std::string log_;
};

}  // namespace bulkhead::test

// Runs one topology in this worker on its own thread, from loading its libraries to running their
// static destructors.
#pragma once

#include <thread>

#include "daemon/engine/runtime/engine.hpp"
#include "daemon/protocol/orders.hpp"
#include "daemon/storage/checkpoint_files.hpp"
#include "daemon/storage/dead_letter_file.hpp"
#include "daemon/worker/call_watch.hpp"
#include "daemon/worker/hosted_pipelines.hpp"
#include "daemon/worker/memory_advice.hpp"
#include "daemon/worker/streams.hpp"

namespace bulkhead::worker {

/// The public calls are for the worker's main thread.
class HostedTopology final : private engine::EngineHost {
 public:
  HostedTopology(protocol::Assignment assignment, bool isolated);

  [[nodiscard]] const std::string& name() const { return assignment_.topology; }
  /// Its thread has said its last word.
  [[nodiscard]] bool is_released() const { return released_; }
  /// None of its code can run any more, so it may be destroyed.
  [[nodiscard]] bool is_clean() const { return released_ && clean_; }

  void finish();
  void stop(std::chrono::milliseconds drain);
  void set_active(bool active);
  void trigger(const std::string& pipeline, std::optional<std::int64_t> iteration);
  void tap(const std::string& component, std::int64_t count);
  void dead_letters_changed();
  void backfills_changed();
  void pin_checkpoint(const protocol::order::Pin& pin);
  void set_log_level(int least) { least_level_ = least; }
  /// Reports what has changed since the last time.
  /// False if it runs, has no pipelines, and has had no tuple since the last time.
  bool report();

 private:
  void conduct();
  engine::Outcome load_and_run();
  std::unique_lock<std::timed_mutex> await_turn_to_load();
  void load();
  engine::Outcome run();
  /// Tells the built-ins if they start from state that other runs may have gone on from.
  void announce_restore();
  engine::Options engine_options(const config::Limits& limits);
  void advise_on_blocking();
  bool report_running();
  /// Carries a request out now, or once there is something to carry it out on.
  void request(std::function<void()> action);
  void attend(const std::function<void()>& body, bool watched);

  void host_thread(const std::function<void()>& body) override;
  std::unique_ptr<host::Spout> make_spout(engine::TaskId task,
                                          const host::Services& services) override;
  std::unique_ptr<host::Bolt> make_bolt(engine::TaskId task,
                                        const host::Services& services) override;
  std::unique_ptr<host::Grouping> make_grouping(const config::Graph::Vertex& custom,
                                                std::uint32_t task_index,
                                                host::TaskServices& emitter) override;
  void log(std::optional<engine::TaskId> task, host::Level level, std::string_view text) override;
  void up() override;
  void activity_changed(bool active) override;
  void tapped(engine::TaskId task, const bh_stream& stream, engine::Values values,
              bool is_input) override;
  void passed(const std::vector<engine::PoisonRecord>& records) override;
  void will_repeat(const std::string& text) override;

  const protocol::Assignment assignment_;
  const isolation::Context home_{.topology = assignment_.topology};
  std::atomic<int> least_level_{assignment_.log_level};
  LoadedCode code_;
  config::Topology topology_;
  config::Graph graph_;
  std::unique_ptr<ComponentFactory> factory_;
  std::unique_ptr<storage::CheckpointFiles> checkpoints_;
  std::unique_ptr<storage::DeadLetterFile> dead_letters_;
  std::unique_ptr<engine::KeyValueStore> disk_;
  MemoryAdvice memory_advice_;
  CallWatch calls_{code_.is_isolated()};
  std::set<std::string> advised_;

  std::mutex mutex_;  ///< guards these seven
  std::unique_ptr<Streams> engine_;
  std::unique_ptr<HostedPipelines> pipelines_;
  bool running_ = false;
  bool streams_over_ = false;
  std::vector<std::function<void()>> early_requests_;
  std::chrono::milliseconds patience_ = std::chrono::milliseconds::max();
  std::optional<protocol::event::Counts> sent_counts_;
  std::uint64_t tuples_ = 0;

  std::atomic<bool> stopping_{false};
  std::atomic<bool> clean_{false};
  std::atomic<bool> released_{false};
  std::jthread thread_;
};

}  // namespace bulkhead::worker

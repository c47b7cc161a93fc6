// One partition of a topology with a changelog, while it is assigned to this node. It runs its own
// engine, with one task of every component, on its own thread.
#pragma once

#include <thread>

#include "daemon/changelog/partition_dead_letters.hpp"
#include "daemon/changelog/partition_store.hpp"
#include "daemon/changelog/sender_watermarks.hpp"
#include "daemon/engine/runtime/engine.hpp"

namespace bulkhead::changelog {

class Partition final : private engine::EngineHost {
 public:
  struct Status {
    bool is_restoring = true;
    RestoreProgress restore;
    Offsets committed;  ///< the inputs' positions
    std::string trouble;
    std::uint64_t given_up = 0;
    /// For each vertex of the plan, or empty. The holders of watermarks live as long as this does.
    std::vector<engine::Statistics> statistics;
  };

  struct Start {
    GroupOffsets group_offsets;  ///< of its changelog and its sources
    bool is_active = true;
    bool drops_incompatible_state = false;
  };

  Partition(const NodeContext& node, std::int32_t number, Start start);
  /// What it has not committed is left for the partition's next owner to do again.
  ~Partition() override;

  // Any thread may call these.
  void set_active(bool active);
  void tap(std::string_view component, std::int64_t count);
  void dead_letters_changed();
  [[nodiscard]] Status status() const;

  // The rest is for the session's thread.

  /// Whether nobody else has committed it, if the group has this offset for its changelog.
  [[nodiscard]] bool is_current(const GroupOffset& of_group) const {
    return of_group.offset >= 0 && of_group == changelog_offset_;
  }
  /// It has been restored, and has made its first commit.
  [[nodiscard]] bool is_up() const { return is_up_; }
  [[nodiscard]] std::optional<engine::Outcome> outcome() const;
  /// Whether its spouts wait for a checkpoint, since it holds `limit` bytes for that.
  bool is_full(std::size_t limit);
  /// Has it take a checkpoint soon, if anything has changed.
  void request_checkpoint();
  [[nodiscard]] Commit* waiting_commit() const { return slot_.waiting(); }
  void confirm_commit();
  /// It commits what it has read, and ends.
  void stop(std::chrono::milliseconds drain);
  /// It ends without a further commit.
  void abandon();

 private:
  void run();
  /// Empty if it should be tried again without the local copy.
  std::optional<engine::Outcome> attempt(bool may_use_copy);
  void note_progress(RestoreProgress progress, const std::string& trouble);
  SenderWatermarks& watermarks();
  [[nodiscard]] std::optional<engine::TaskId> origin_of(engine::TaskId task) const;

  void host_thread(const std::function<void()>& body) override { node_.host.host_thread(body); }
  std::unique_ptr<host::Spout> make_spout(engine::TaskId task,
                                          const host::Services& services) override;
  std::unique_ptr<host::Bolt> make_bolt(engine::TaskId task,
                                        const host::Services& services) override;
  std::unique_ptr<host::Grouping> make_grouping(const config::Graph::Vertex& custom,
                                                std::uint32_t task_index,
                                                host::TaskServices& emitter) override;
  void log(std::optional<engine::TaskId> task, host::Level level, std::string_view text) override;
  void up() override;
  void tapped(engine::TaskId task, const bh_stream& stream, engine::Values values,
              bool is_input) override;
  void passed(const std::vector<engine::PoisonRecord>& records) override {
    node_.host.passed(records);
  }

  const NodeContext& node_;
  const std::int32_t number_;
  const Start start_;
  GroupOffset changelog_offset_;
  CommitSlot slot_;
  std::atomic<bool> is_up_{false};
  std::atomic<bool> is_ending_{false};

  mutable std::mutex mutex_;  ///< guards the rest
  bool is_active_;
  Status status_;
  std::optional<engine::Outcome> outcome_;
  std::unique_ptr<PartitionStore> store_;
  std::optional<PartitionDeadLetters> dead_letters_;
  std::unique_ptr<engine::KeyValueStore> disk_;
  std::unique_ptr<SenderWatermarks> watermarks_;
  std::unique_ptr<engine::Engine> engine_;
  std::jthread thread_;
};

}  // namespace bulkhead::changelog

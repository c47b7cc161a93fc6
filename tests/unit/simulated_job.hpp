// An engine on the simulated clock, with stores that a crash can interrupt at any step, and with
// the restarts that a daemon would give it.
#pragma once

#include <map>

#include "daemon/engine/data/stored_tuple.hpp"
#include "daemon/storage/dead_letter_file.hpp"
#include "tests/support/files.hpp"
#include "tests/unit/simulated_clock.hpp"
#include "tests/unit/test_engine.hpp"

namespace bulkhead::test {

/// How often something has happened to each record, by its origin.
using Counts = std::map<std::int64_t, std::int64_t>;

class SimulatedJob : public TestEngine,
                     private engine::CheckpointStore,
                     private engine::DeadLetterStore {
 public:
  explicit SimulatedJob(config::Guarantee guarantee);

  SimulatedClock clock;
  int runs = 0;
  std::atomic<int> checkpoints{0};

  /// Runs it again after each crash and rewind, until it ends in another way.
  engine::Outcome run_to_end();
  /// The same, while `script` runs on another thread of the clock.
  engine::Outcome run_to_end(const std::function<void()>& script);

  /// The run crashes at that step from now. Nothing that it does afterwards lasts.
  void crash_in(std::int64_t steps) { steps_left_ = steps; }
  /// Counts a step. False once the run has crashed.
  bool step();
  /// Called after each crash.
  std::function<void()> after_crash;

  storage::DeadLetterFile& dead_letters() { return dead_letters_; }
  Counts dead_origins();
  /// The topology's and its components'.
  std::string trouble();

  /// Task t emits the origins t, t + tasks, and so on, while they are below `end`, and then is idle
  /// if `stays`. It resumes from its state, and leaves retries to the engine.
  Behaviour numbers(const std::function<std::int64_t()>& end, std::int64_t tasks = 1,
                    const std::function<bool()>& stays = {});
  /// Counts each origin in its state, after `check` has not thrown, and passes it on if `emits`.
  /// Its `finish` adds the counts to `result`.
  Behaviour counter(Counts& result, bool emits,
                    const std::function<void(std::int64_t)>& check = {});

 private:
  void require_step();

  void read(const std::function<void(std::string_view)>& take) override;
  [[nodiscard]] bool wants_full() const override { return saved_.size() % 5 == 0; }
  void begin(bool full) override;
  void append(std::string_view bytes) override;
  void commit() override;

  void recover(std::uint64_t checkpoint) override { dead_letters_.recover(checkpoint); }
  void stage(std::uint64_t checkpoint, std::span<const engine::DeadLetter> added,
             std::span<const std::int64_t> removed) override;
  void commit(std::uint64_t checkpoint) override;
  std::uint64_t bytes() override { return dead_letters_.bytes(); }
  bool has_replays() override { return dead_letters_.has_replays(); }
  std::vector<engine::DeadLetter> take_replays() override { return dead_letters_.take_replays(); }
  void cancel_replay(std::int64_t id) override { dead_letters_.cancel_replay(id); }

  Folder folder_;
  storage::DeadLetterFile dead_letters_{folder_.path()};
  std::vector<std::string> saved_;
  std::string draft_;
  bool is_draft_full_ = false;
  std::atomic<std::int64_t> steps_left_{INT64_MAX};
  std::mutex results_mutex_;
};

/// Each origin below `end` once, but for those left out.
Counts each_once(std::int64_t end, const std::set<std::int64_t>& left_out = {});

/// A stateless bolt that passes each tuple on, after `check` has not thrown for its origin.
Behaviour relay(const std::function<void(std::int64_t)>& check);

}  // namespace bulkhead::test

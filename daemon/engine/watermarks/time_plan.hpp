// How watermarks flow through one graph.
//
// A declaration says where times are read: from a component's output, by `eventTime`, or from the
// input of a WindowedBolt. A watermark starts for each source, also where the declaration is on a
// later bolt that sees the records of many sources mixed. Each tuple carries its source, and that
// bolt reports the time to it. The source's task then sends the watermark behind all that it has
// emitted, so the watermark overtakes none of those records.
//
// Up to the declaring component such a watermark travels in a slot of its own, since the tuples
// there have no times yet, or those of another declaration. That component passes it on in the slot
// of the stream's times, which fires timers.
#pragma once

#include <deque>
#include <set>

#include "config/graph.hpp"
#include "daemon/engine/data/watermark.hpp"
#include "daemon/engine/watermarks/source_alignment.hpp"

namespace bulkhead::engine {

/// The slot of the times on a stream's tuples. Every other slot is the index of a declaration.
constexpr std::uint32_t stream_slot = UINT32_MAX;

/// It is made once every task is open. Any thread may use it after that.
class TimePlan {
 public:
  /// A watermark, and the node's clock when it was reached.
  struct Reached {
    std::int64_t time = BH_NO_TIME;
    std::int64_t clock = 0;
  };

  struct Declaration {
    config::EventTime rules;
    std::mutex mutex;  ///< guards `greatest`
    /// Of the sources of all its tasks. `whenQuiet: advance` goes on from it.
    Reached greatest;
  };

  struct Vertex {
    std::optional<std::uint32_t> on_input;  ///< a declaration
    std::optional<std::uint32_t> on_output;
    std::set<std::uint32_t> ahead;  ///< the declarations on the components after it
    bool has_timed_input = false;
    SourceAlignment* alignment = nullptr;  ///< shared by all that streams connect

    [[nodiscard]] bool has_timed_output() const { return on_output || has_timed_input; }
    /// The declarations that read times from its emits.
    [[nodiscard]] std::set<std::uint32_t> readers() const;
    [[nodiscard]] bool takes_part() const { return has_timed_output() || !ahead.empty(); }
  };

  /// Counts how often a watermark that starts in one task has come to count again.
  using WakeCounter = std::atomic<std::uint64_t>;

  /// The counters of some tasks.
  struct Upstream {
    std::set<const WakeCounter*> counters;

    [[nodiscard]] std::uint64_t wakes() const;
  };

  /// What other tasks know of a task, apart from what it sends them.
  struct Task {
    /// Of a spout, or of a declaration that advances by the clock. It grows before the watermark is
    /// sent.
    WakeCounter wakes{0};
    std::unique_ptr<SourceTimes> own_source;  ///< a bolt's, for its emits that have no input
    Upstream all;                             ///< itself and the tasks before it
    Upstream timed;  ///< those of them that have a part in its emits' times

    [[nodiscard]] const Upstream& upstream(std::uint32_t slot) const {
      return slot == stream_slot ? timed : all;
    }
  };

  /// `on_inputs` has what bolts have declared of their inputs, by vertex.
  TimePlan(const config::Graph& graph, const std::map<std::size_t, config::EventTime>& on_inputs);

  /// Each task calls it for each of its senders, in graph order.
  void connect(TaskId from, TaskId to);

  [[nodiscard]] std::size_t declaration_count() const { return declarations_.size(); }
  Declaration& declaration(std::uint32_t index) { return declarations_[index]; }
  [[nodiscard]] const Vertex& vertex(std::size_t index) const { return vertices_[index]; }
  std::deque<Task>& tasks_of(std::size_t vertex) { return tasks_[vertex]; }
  Task& task(TaskId id) { return tasks_[id.vertex][id.index]; }

  /// How many tasks have been behind with their timers for a while. No spout is polled meanwhile.
  std::atomic<std::size_t> tasks_behind{0};

 private:
  std::uint32_t declare(const config::EventTime& rules);
  void share_alignments(const config::Graph& graph);

  std::deque<Declaration> declarations_;
  std::vector<Vertex> vertices_;
  std::deque<std::deque<Task>> tasks_;
  std::deque<SourceAlignment> alignments_;
};

}  // namespace bulkhead::engine

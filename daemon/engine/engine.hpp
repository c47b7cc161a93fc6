// One run of a topology. The thread that calls `run` conducts it through its phases.
#pragma once

#include "daemon/engine/checkpointer.hpp"

namespace bulkhead::engine {

class Engine {
 public:
  /// `graph` and `surroundings` must outlive it, and it must outlive every held tuple.
  Engine(const config::Graph& graph, const Options& options, Surroundings& surroundings);

  /// Returns once every component is closed and destroyed, and the lanes have ended.
  Outcome run();

  // Any thread may call these at any time.

  void set_active(bool active);
  /// Stops polling, lets open tuples end, and has the bolts finish.
  void finish();
  /// Stops polling, and gives open tuples and a checkpoint `drain`. The bolts do not finish.
  void stop(std::chrono::milliseconds drain);
  /// Has the next `count` tuples of a component shown to the surroundings.
  void tap(std::string_view component, std::int64_t count);
  /// One entry for each vertex.
  [[nodiscard]] std::vector<Statistics> statistics() const;
  [[nodiscard]] CheckpointSummary checkpoint() const { return checkpointer_.summary(); }
  [[nodiscard]] std::uint64_t given_up() const { return control_.given_up; }

 private:
  /// False if the streams have finished in this run already.
  bool start();
  void serve();
  bool wind_down();
  void settle(std::size_t vertex);

  Control control_;
  Network network_;
  Conductor conductor_;
  Checkpointer checkpointer_;
};

/// Tells of the records that the calling thread is executing. It is for a signal handler.
void positions_in_flight(void (*tell)(void* data, std::string_view spout, const Position&),
                         void* data);

}  // namespace bulkhead::engine

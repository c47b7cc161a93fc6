// One run of a topology. The thread that calls `run` conducts it: it takes the components through
// each phase in graph order, by handing steps to their lanes, and never touches a tuple.
#pragma once

#include "daemon/engine/network.hpp"

namespace bulkhead::engine {

struct Outcome {
  enum class End : std::uint8_t { finished, stopped, failed };

  End end = End::failed;
  std::string reason;          ///< for a failure
  std::uint64_t given_up = 0;  ///< inputs that were lost for good
};

class Engine {
 public:
  /// `graph` and `surroundings` must outlive it, and it must outlive every held tuple.
  Engine(const config::Graph& graph, const Options& options, Surroundings& surroundings);

  /// Returns once every component is closed and destroyed, and the lanes have ended.
  Outcome run();

  // Any thread may call these at any time.

  /// Stops polling, lets open tuples end, and has the bolts finish.
  void finish();
  /// Stops polling, and gives open tuples `drain` to end. The bolts do not finish.
  void stop(std::chrono::milliseconds drain);
  /// One entry for each vertex.
  [[nodiscard]] std::vector<Statistics> statistics() const;

 private:
  /// The run has failed, or the drain is out of time.
  struct Interrupted {};

  void start();
  void serve();
  bool wind_down();
  void flush();
  void settle(std::size_t vertex);
  /// Has every task of a vertex take a step, and returns how much they leave unsettled.
  std::size_t step(std::size_t vertex, void (*action)(Task&));

  const config::Graph& graph_;
  Control control_;
  Network network_;
  std::size_t first_bolt_;
  std::atomic<std::size_t> unsettled_{0};
};

}  // namespace bulkhead::engine

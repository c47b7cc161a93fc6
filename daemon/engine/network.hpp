// The lanes, tasks and channels that a graph becomes.
#pragma once

#include <deque>

#include "daemon/engine/task.hpp"

namespace bulkhead::engine {

class Network {
 public:
  /// `graph` must outlive it.
  Network(const config::Graph& graph, Control& control);

  std::deque<Lane>& lanes() { return lanes_; }
  [[nodiscard]] const std::vector<std::unique_ptr<Task>>& tasks_of(std::size_t vertex) const {
    return tasks_[vertex];
  }

 private:
  void add_tasks(std::size_t vertex);
  Lane& add_lane();
  void connect(const config::Graph::Edge& edge);
  const bh_stream* key_shape(std::size_t vertex);

  const config::Graph& graph_;
  Control& control_;
  std::deque<StreamShape> shapes_;
  std::deque<Lane> lanes_;
  std::vector<Lane*> shared_lanes_;
  std::deque<Channel> channels_;
  std::vector<std::vector<std::unique_ptr<Task>>> tasks_;
};

}  // namespace bulkhead::engine

#include "daemon/engine/watermarks/time_plan.hpp"

namespace bulkhead::engine {

std::set<std::uint32_t> TimePlan::Vertex::readers() const {
  std::set<std::uint32_t> all = ahead;
  if (on_output) all.insert(*on_output);
  return all;
}

std::uint64_t TimePlan::Upstream::wakes() const {
  std::uint64_t sum = 0;
  for (const WakeCounter* counter : counters) sum += *counter;
  return sum;
}

TimePlan::TimePlan(const config::Graph& graph,
                   const std::map<std::size_t, config::EventTime>& on_inputs)
    : vertices_(graph.vertices.size()) {
  for (std::size_t i = 0; i < vertices_.size(); ++i) {
    Vertex& vertex = vertices_[i];
    if (on_inputs.contains(i)) vertex.on_input = declare(on_inputs.at(i));
    if (const auto& rules = graph.vertices[i].component.event_time)
      vertex.on_output = declare(*rules);
    vertex.has_timed_input =
        vertex.on_input || std::ranges::any_of(graph.edges, [&](const config::Graph::Edge& edge) {
          return edge.to == i && vertices_[edge.from].has_timed_output();
        });
  }
  for (std::size_t i = vertices_.size(); i-- > 0;) {
    for (const config::Graph::Edge& edge : graph.edges) {
      if (edge.from != i) continue;
      const Vertex& next = vertices_[edge.to];
      vertices_[i].ahead.merge(next.readers());
      if (next.on_input) vertices_[i].ahead.insert(*next.on_input);
    }
  }
  for (std::size_t i = 0; i < vertices_.size(); ++i) {
    const config::Component& component = graph.vertices[i].component;
    for (Task& task : tasks_.emplace_back(component.parallelism)) {
      if (vertices_[i].on_output) task.timed.counters = {&task.wakes};
      if (vertices_[i].on_output || component.role == config::Role::spout)
        task.all.counters = {&task.wakes};
      if (component.role != config::Role::bolt) continue;
      task.own_source = std::make_unique<SourceTimes>(
          "what " + component.label() + " emits without an input", declarations_.size());
    }
  }
  share_alignments(graph);
}

std::uint32_t TimePlan::declare(const config::EventTime& rules) {
  declarations_.emplace_back().rules = rules;
  return declarations_.size() - 1;
}

void TimePlan::share_alignments(const config::Graph& graph) {
  for (Vertex& vertex : vertices_) vertex.alignment = &alignments_.emplace_back();
  for (const config::Graph::Edge& edge : graph.edges) {
    const SourceAlignment* replaced = vertices_[edge.to].alignment;
    for (Vertex& vertex : vertices_) {
      if (vertex.alignment == replaced) vertex.alignment = vertices_[edge.from].alignment;
    }
  }
}

void TimePlan::connect(TaskId from, TaskId to) {
  const Task& sender = task(from);
  Task& receiver = task(to);
  const bool declares = vertices_[to.vertex].on_input || vertices_[to.vertex].on_output;
  receiver.all.counters.merge(std::set(sender.all.counters));
  receiver.timed.counters.merge(std::set((declares ? sender.all : sender.timed).counters));
}

}  // namespace bulkhead::engine

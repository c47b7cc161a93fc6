// What a topology with `changelog: kafka` runs for each partition number.
//
// Partition N has one task of every component. Its spouts read the partitions N, N + count and so
// on of their topics. Each stream that is grouped by FIELDS or GLOBAL is cut, since a key's task
// may be on another node: a writer sends its tuples to a repartition topic, and a reader in the
// key's partition passes them on to the bolt.
#pragma once

#include "config/graph.hpp"

namespace bulkhead::config {

/// Whether the stream goes through a repartition topic.
bool is_cut(const Graph& graph, const Graph::Edge& edge);
/// A setting that is a list, or a text with commas. Secrets are left out.
std::vector<std::string> names_in(const Node* setting);

/// The vertices that it names are those of its own graph.
struct PartitionPlan {
  struct Source {
    std::size_t vertex;
    std::vector<std::string> topics;
    std::string start;
  };

  struct Sink {
    std::size_t vertex;
    std::string topic;
    std::string format;
    std::string key_field;
    std::string headers_field;
    std::string timestamp_field;
  };

  struct Repartition {
    std::string topic;
    std::size_t writer = 0;
    std::size_t reader = 0;
    std::size_t bolt = 0;  ///< that the stream leads to
    std::vector<std::size_t> key;
    /// The stream's ends, fields and key. Versions that share a topic must agree on it.
    std::string shape;
  };

  /// The graph must have passed `check_changelog_rules`, and its secrets must be revealed.
  static PartitionPlan of(const Topology& topology, const Graph& whole);

  Graph graph;
  /// For each vertex, the one in the whole graph. Writers and readers have none.
  std::vector<std::optional<std::size_t>> origins;
  std::vector<Source> sources;
  std::vector<Sink> sinks;
  std::vector<Repartition> repartitions;

  std::string group;  ///< the names of the internal topics start with it
  std::string changelog_topic;
  std::string dead_letter_topic;
  std::map<std::string, std::string> properties;  ///< librdkafka's, with the brokers
};

}  // namespace bulkhead::config

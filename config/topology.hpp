// A topology's definition as read from its YAML. Its structure is checked, but it is not yet
// checked against the classes in its bundle.
#pragma once

#include <chrono>
#include <optional>

#include "config/limits.hpp"
#include "config/log_level.hpp"
#include "config/pipeline.hpp"
#include "config/resources.hpp"
#include "config/secrets.hpp"

namespace bulkhead::config {

enum class Grouping : std::uint8_t {
  shuffle,
  fields,
  global,
  local_or_shuffle,
  none,
  partial_key,
  all,
  direct,
  custom
};
const std::vector<std::string> grouping_names{
    "SHUFFLE", "FIELDS", "GLOBAL", "LOCAL_OR_SHUFFLE", "NONE", "PARTIAL_KEY",
    "ALL",     "DIRECT", "CUSTOM"};
enum class Guarantee : std::uint8_t { at_least_once, at_most_once, exactly_once };
const std::vector<std::string> guarantee_names{"at-least-once", "at-most-once", "exactly-once"};

struct Stream {
  Word from;
  Word to;
  Word stream_id;
  Grouping grouping = Grouping::shuffle;
  Location grouping_place;
  std::vector<Word> fields;
  Component custom;  ///< the class of a CUSTOM grouping
};

/// The `topology.*` settings that Bulkhead itself reads.
struct Settings {
  std::chrono::milliseconds message_timeout = std::chrono::seconds(30);
  std::chrono::milliseconds start_timeout = std::chrono::minutes(5);
  std::chrono::milliseconds spin{};
  std::chrono::milliseconds stuck_after = std::chrono::seconds(15);
  std::chrono::milliseconds restart_delay{100};
  std::chrono::milliseconds task_grace = std::chrono::seconds(10);
  std::chrono::milliseconds subprocess_timeout = std::chrono::seconds(30);
  std::chrono::milliseconds checkpoint_interval = std::chrono::seconds(1);
  /// How long a record may fail with no other record to compare it to, until it is given up.
  std::chrono::milliseconds lone_record_timeout = std::chrono::minutes(5);
  std::optional<std::uint32_t> restart_limit;
  std::uint64_t queue_bytes = 256 << 10;
  int log_level = default_level;
  Masks concealed;  ///< what a status does not show
};

enum class Backend : std::uint8_t { memory, disk };
const std::vector<std::string> backend_names{"memory", "disk"};

/// `state:`
struct StateSettings {
  Backend backend = Backend::memory;
  std::uint64_t memory = 0;  ///< the disk backend's budget in bytes, or 0 for the default
  /// Where `changelog: kafka` is written. With it, state follows its partition between nodes.
  std::optional<Location> changelog;
  bool is_per_node = false;  ///< each node of a consumer group is meant to keep its own keyed state
};

struct Topology {
  std::string name;
  std::string worker;                  ///< empty for one of its own
  std::optional<Guarantee> guarantee;  ///< as written; the graph has the one that applies
  Resources limits;
  StateSettings state;
  Settings settings;
  Node config;
  std::vector<Component> components;
  std::vector<Stream> streams;
  std::vector<Pipeline> pipelines;
  std::vector<Task> tasks;

  /// Spouts, bolts, groupings, pipelines and tasks.
  [[nodiscard]] std::vector<Component*> all_components();
};

/// Reads everything but `bundle`. The result is usable only if no fault was added.
Topology read_topology(const Node& root, const Limits& limits, Diagnostics& faults);

}  // namespace bulkhead::config

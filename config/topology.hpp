// A topology as its author defined it, checked for form but not yet against any code.
#pragma once

#include <chrono>
#include <optional>

#include "config/limits.hpp"
#include "config/mapping.hpp"

namespace bulkhead::config {

/// The linker namespace of the classes that name no other.
constexpr std::string_view default_namespace = "default";

enum class Role : std::uint8_t { spout, bolt };
enum class Grouping : std::uint8_t { shuffle, fields, global };
enum class Guarantee : std::uint8_t { at_least_once, at_most_once };

struct Component {
  Role role = Role::bolt;
  Word id;
  Word class_name;
  Word linker_namespace;
  std::uint32_t parallelism = 1;
  std::chrono::milliseconds tick{};  ///< zero for none
  std::uint32_t max_pending = 0;
  Node config;
};

struct Stream {
  Word from;
  Word to;
  Word stream_id;
  Grouping grouping = Grouping::shuffle;
  std::vector<Word> fields;
};

/// The `topology.*` settings that Bulkhead itself reads.
struct Settings {
  std::chrono::milliseconds message_timeout = std::chrono::seconds(30);
  std::chrono::milliseconds start_timeout = std::chrono::minutes(5);
  std::chrono::milliseconds stuck_after = std::chrono::seconds(30);
  std::chrono::milliseconds restart_delay{100};
  std::uint32_t restart_limit = 8;
  std::uint64_t queue_bytes = 256 << 10;
};

struct Topology {
  std::string name;
  std::string worker;  ///< empty for one of its own
  Guarantee guarantee = Guarantee::at_least_once;
  Settings settings;
  Node config;
  std::vector<Component> components;
  std::vector<Stream> streams;
};

/// Reads everything but `bundle`. The result is usable only if no fault was added.
Topology read_topology(const Node& root, const Limits& limits, Diagnostics& faults);

/// Whether `text` can name a topology, worker, component or namespace, and so a file.
bool is_name(std::string_view text);
/// Adds a fault unless it can.
void check_name(const Word& name, const Mapping& owner);

std::string_view to_string(Role role);

}  // namespace bulkhead::config

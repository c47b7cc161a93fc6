// The records of a changelog topic. This is a stored format, in the terms of
// engine/data/encoding.hpp.
//
// | record | key                                  | value                                        |
// | entry  | a state's number, and the entry's key | its expiry and value, or null once it is gone
// | | state  | 0, and the state's number            | its descriptor, or null once it is dropped |
// | marker | 0, 0                                 | a Marker                                     |
//
// Keys and values are those of an operation, as in engine::StateSnapshot::Sink. A state's record
// comes before its entries and is never written again, so compaction keeps it before them. A marker
// ends each commit.
#pragma once

#include "daemon/changelog/cluster.hpp"
#include "daemon/engine/checkpoint/format.hpp"

namespace bulkhead::changelog {

/// The most bytes that an entry of state, or a tuple in a repartition topic, may have.
constexpr std::size_t largest_entry = 8'000'000;
/// What the group's offsets have as their metadata.
constexpr std::string_view offset_metadata = "bulkhead changelog";

/// What one partition has promised of its stream through a repartition topic.
struct SenderWatermark {
  std::int64_t time = BH_NO_TIME;
  bool is_idle = false;

  bool operator==(const SenderWatermark&) const = default;
  void encode(std::string& out) const;
  static SenderWatermark decode(engine::Decoder& in);
};

/// Tells a record from the one that has its offset in a recreated topic of the same name.
struct Fingerprint {
  std::int64_t offset = 0;
  std::int64_t timestamp = 0;
  std::uint64_t bytes = 0;

  static Fingerprint of(const PartitionReader::Fetched& record) {
    return {record.offset, record.timestamp,
            record.key.value_or("").size() + record.value.value_or("").size()};
  }
  bool operator==(const Fingerprint&) const = default;
};

struct LoggedState {
  engine::StateDescriptor descriptor;
  /// Entries have had a time to live, so a restore may find fewer than the descriptor's size.
  bool may_expire = false;
};

/// All that belongs to a partition's state at one commit, apart from the entries.
struct Marker {
  std::uint64_t lineage = 0;  ///< random, and the same from a partition's first commit on
  std::uint64_t checkpoint = 0;
  std::uint64_t partition_count = 0;
  std::vector<std::string> shapes;  ///< of the repartition topics, sorted
  Offsets positions;
  std::map<TopicPartition, Fingerprint> last_read;
  /// By repartition topic, and then by the sender's partition.
  std::map<std::string, std::vector<SenderWatermark>> watermarks;
  std::map<std::uint64_t, LoggedState> states;  ///< by number
  std::uint64_t last_state_number = 0;

  [[nodiscard]] std::string encode() const;
  /// Throws for bytes that make no sense, or that a later release has written.
  static Marker decode(std::string_view bytes);
};

/// The key of a state's record, or for 0 that of the marker.
std::string control_key(std::uint64_t state_number);

}  // namespace bulkhead::changelog

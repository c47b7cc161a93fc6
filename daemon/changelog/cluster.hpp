// The interface to Kafka for a topology with a changelog. A library that is loaded on demand
// implements it, so a worker without such a topology never loads librdkafka.
#pragma once

#include <bulkhead/abi.h>

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "config/partition_plan.hpp"

namespace bulkhead::changelog {

/// A key, a value or a header's value, which may be null.
using Text = std::optional<std::string_view>;
using Properties = std::map<std::string, std::string>;

struct TopicPartition {
  std::string topic;
  std::int32_t partition = 0;

  auto operator<=>(const TopicPartition&) const = default;
  [[nodiscard]] std::string name() const { return topic + '/' + std::to_string(partition); }
};

using Offsets = std::map<TopicPartition, std::int64_t>;

struct GroupOffset {
  std::int64_t offset = -1;  ///< negative if the group has none
  std::string metadata;

  bool operator==(const GroupOffset&) const = default;
};

using GroupOffsets = std::map<TopicPartition, GroupOffset>;

/// A request has failed, and may work later. Any other exception ends the run.
class Unanswered : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Reads the committed records of one partition. It is for one thread at a time.
class PartitionReader {
 public:
  struct Fetched {
    bool is_end = false;  ///< no record: all before `offset` have been read, and no more are stable
    std::int64_t offset = 0;
    Text key;
    Text value;
    std::int64_t timestamp = -1;
  };

  virtual ~PartitionReader() = default;

  /// Null if nothing comes in that time. The result is valid until the next call.
  virtual const Fetched* next(std::chrono::milliseconds timeout) = 0;
  /// Whether `next` has come to the end, and no open transaction holds further records back.
  [[nodiscard]] virtual bool is_caught_up() const = 0;
  /// Of the last record. The last header of one name wins.
  [[nodiscard]] virtual std::map<std::string_view, Text> headers() const = 0;
};

/// Makes the records of a `kafka-sink`. It is for one thread at a time.
class RowEncoder {
 public:
  struct Encoded {
    bool has_key = false;
    std::int64_t timestamp = 0;  ///< 0 for the time at which it is sent
  };

  virtual ~RowEncoder() = default;

  /// Appends the tuple's record, for `Session::send_rows`.
  virtual Encoded encode(const bh_tuple& tuple, std::string& rows) = 0;
};

/// The node's membership of the consumer group, and its transactions. It is for one thread, so no
/// rebalance goes on in the middle of a transaction. Destroying it leaves the group.
class Session {
 public:
  struct Options {
    std::string group;
    std::string node;
    std::string topic;  ///< whose partitions the group shares out
    std::size_t batch_bytes = 0;
    /// Asked while a transaction waits for Kafka. If it says so, the transaction fails.
    std::function<bool()> should_give_up;
  };

  struct Assignment {
    std::uint64_t number = 0;  ///< it grows with each rebalance
    std::vector<std::int32_t> partitions;
  };

  virtual ~Session() = default;

  /// Ends any transaction of the node's last worker, and asks to join. Throws Unanswered.
  virtual void join() = 0;
  /// Takes part in a rebalance, if there is one. Null until that is over.
  virtual const Assignment* poll() = 0;
  /// Throws Unanswered, also while a transaction that would change one of them is open.
  virtual GroupOffsets group_offsets(const std::vector<TopicPartition>& partitions) = 0;

  // A transaction is these calls in this order, with any number of sends. After an exception its
  // outcome is unknown, and the session is of no further use.

  virtual void begin() = 0;
  /// Each record goes to the partition of its key.
  virtual void send_rows(const std::string& topic, std::string_view rows) = 0;
  /// `flush` stores the record's offset in `offset`, unless that is null.
  virtual void send(const TopicPartition& to, Text key, Text value, std::int64_t* offset) = 0;
  virtual void flush() = 0;
  /// Kafka refuses it if the group has been rebalanced since the last assignment that `poll` gave.
  virtual void commit(const GroupOffsets& offsets) = 0;
};

/// Any thread may call it. Each request throws Unanswered. It must outlive what it makes.
class Cluster {
 public:
  struct Options {
    Properties properties;
    std::function<void(bool is_warning, std::string_view text)> log;
  };

  /// For `offsets_at`, beside a time. The end is the high watermark, so it is past open
  /// transactions.
  static constexpr std::int64_t beginning = -2;
  static constexpr std::int64_t end = -1;

  virtual ~Cluster() = default;

  /// Empty if there is no such topic.
  virtual std::optional<std::int32_t> partition_count(const std::string& topic) = 0;
  /// Has a broker that creates topics for producers create this one.
  virtual void ask_as_producer(const std::string& topic) = 0;
  /// A topic that exists is left as it is.
  virtual void create_topic(const std::string& topic, std::int32_t partitions,
                            const Properties& settings) = 0;
  /// Empty if the account may not read them.
  virtual Properties settings_of(const std::string& topic) = 0;
  /// An offset is negative if no record is as late as the time.
  virtual Offsets offsets_at(const std::vector<TopicPartition>& partitions, std::int64_t time) = 0;
  /// Deletes the records before those offsets.
  virtual void trim(const Offsets& offsets) = 0;

  /// What a spout's `start` means to `offsets_at`.
  [[nodiscard]] virtual std::int64_t parse_start(const std::string& start) const = 0;
  /// A partition has one reader at a time. Another thread calls `wake` when records arrive.
  virtual std::unique_ptr<PartitionReader> read(const TopicPartition& partition,
                                                std::int64_t offset,
                                                std::function<void()> wake) = 0;
  virtual std::unique_ptr<RowEncoder> make_encoder(const config::PartitionPlan::Sink& sink) = 0;
  virtual std::unique_ptr<Session> make_session(Session::Options options) = 0;
};

using MakeCluster = Cluster*(const Cluster::Options&);
constexpr const char* make_cluster_symbol = "bulkhead_make_kafka_cluster";

}  // namespace bulkhead::changelog

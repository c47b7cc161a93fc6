// The record that ends each transaction of a sink, and says how far its rows are in Kafka.
#pragma once

#include "library.hpp"

namespace bulkhead::builtins::kafka {

/// Its key is the name of a lineage, which is a sequence of rows that are numbered from 0.
struct CommitMarker {
  std::int64_t next = 0;  ///< each row before this one is written or refused
  /// The refused rows whose dead letters may be in no checkpoint yet, with the broker's error.
  std::map<std::int64_t, ErrorCode> refused;
  std::uint64_t digest = 0;  ///< of the rows, if no checkpoint holds them

  /// This is a stored format: a JSON object with these three members. `refused` is a list of runs,
  /// each with its first row, its length and its error's code.
  [[nodiscard]] std::string encode() const;
  static CommitMarker decode(std::string_view text);
};

}  // namespace bulkhead::builtins::kafka

// The settings of a topic that decide which records its brokers refuse.
#pragma once

#include "client.hpp"

namespace bulkhead::builtins::kafka {

struct TopicRules {
  bool needs_key = false;             ///< it is compacted
  std::size_t most_bytes = SIZE_MAX;  ///< of a batch

  /// Asks the cluster. Without an answer, or the right to ask, the result rules nothing out.
  static TopicRules of(const Client& client, const std::string& topic);
};

}  // namespace bulkhead::builtins::kafka

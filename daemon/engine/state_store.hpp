// A task's state, in memory.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "daemon/engine/values.hpp"
#include "wrappers/host/component.hpp"

namespace bulkhead::engine {

/// The key of the tuple that a task is executing.
struct CurrentKey {
  const bh_value* values = nullptr;  ///< the whole tuple; null outside `execute`
  std::span<const std::size_t> positions;
  std::uint64_t serial = 0;  ///< differs for each tuple
};

class StateStore {
 public:
  /// `key_shape` names the key's fields, and is null if the task cannot have keyed state.
  StateStore(const CurrentKey& key, const bh_stream* key_shape)
      : key_(key), key_shape_(key_shape) {}

  /// Opening a name again gives the same state.
  host::State& open(const bh_state_spec& spec);

 private:
  struct Named {
    std::uint32_t scope;
    std::string type;
    std::unique_ptr<host::State> state;
  };

  const CurrentKey& key_;
  const bh_stream* key_shape_;
  std::map<std::string, Named> states_;
};

}  // namespace bulkhead::engine

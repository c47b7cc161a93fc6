// Sorts the rows of a batch by the targets of a route, before any is copied. So no branch and no
// address of the copy has to wait for a hash.
#pragma once

#include "daemon/engine/transport/route.hpp"

namespace bulkhead::engine {

class RowPartitioner {
 public:
  /// The route must pick one target for each tuple.
  void partition(Route& route, std::span<const bh_row> rows);
  /// Valid until the next `partition`.
  [[nodiscard]] RowIndexes rows_for(std::size_t target) const {
    return {indexes_[target].data(), ends_[target]};
  }

 private:
  // Both are by target.
  std::vector<std::array<std::uint8_t, most_rows_in_batch>> indexes_;
  std::vector<std::uint8_t*> ends_;
};

}  // namespace bulkhead::engine

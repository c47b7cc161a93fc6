#pragma once

#include "daemon/engine/data/encoding.hpp"

namespace bulkhead::engine {

/// What a checkpoint holds of a table on disk, in place of operations. This is a stored format: the
/// three numbers in this order.
struct DiskReference {
  std::uint64_t database = 0;  ///< the number of a saved one
  std::uint64_t table = 0;
  std::uint64_t bytes = 0;  ///< of the operations that would set all its entries

  [[nodiscard]] std::string encode() const {
    std::string out;
    for (const std::uint64_t number : {database, table, bytes}) put_number(out, number);
    return out;
  }

  static DiskReference decode(std::string_view encoded) {
    Decoder in(encoded);
    return {in.number(), in.number(), in.number()};
  }
};

}  // namespace bulkhead::engine

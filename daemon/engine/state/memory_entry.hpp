#pragma once

#include "daemon/engine/data/encoding.hpp"

namespace bulkhead::engine {

/// One slot of a MemoryTable.
struct MemoryEntry {
  std::uint64_t hash = 0;
  OwnedValues key;
  OwnedValue value;
  std::uint64_t expires = 0;
  std::uint32_t changed_in = 0;  ///< the epoch of its last change; each snapshot ends an epoch
  bool is_new = false;           ///< it was also added in that epoch

  [[nodiscard]] bool used() const { return key.data() != nullptr; }

  /// Both append an operation, as StateSnapshot::Sink describes it.
  void encode_set(std::string& out, std::size_t key_size) const {
    encode_key(out, expires + 1, key_size);
    put_value(out, value.get());
  }
  void encode_erase(std::string& out, std::size_t key_size) const { encode_key(out, 0, key_size); }

 private:
  void encode_key(std::string& out, std::uint64_t operation, std::size_t key_size) const {
    put_number(out, operation);
    put_number(out, key_size);
    for (const bh_value& part : Values(key.data(), key_size)) put_value(out, part);
  }
};

/// Encoded operations in chunks, so that no append has to copy those before it.
class OperationLog {
 public:
  static constexpr std::size_t chunk_bytes = 256 << 10;

  /// Where to append the next operation.
  std::string& tail() {
    if (chunks_.empty() || chunks_.back().size() >= chunk_bytes) chunks_.emplace_back();
    return chunks_.back();
  }
  std::vector<std::string> take() { return std::exchange(chunks_, {}); }

 private:
  std::vector<std::string> chunks_;
};

}  // namespace bulkhead::engine

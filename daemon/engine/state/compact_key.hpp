// A key as the memory backend stores it. The usual keys, one integer or one text of up to eight
// bytes, lie in its ten bytes, and so cost no allocation and no second cache miss.
#pragma once

#include "daemon/engine/data/encoding.hpp"
#include "daemon/engine/state/key_view.hpp"

namespace bulkhead::engine {

class CompactKey {
 public:
  /// A key that is looked up, with all that can be worked out before any comparison.
  struct Probe {
    /// `is_in_row` says that the key's texts are padded to whole words.
    [[gnu::always_inline]] explicit Probe(KeyView key = {}, bool is_in_row = false) : view(key) {
      const bh_value* only = key.size() == 1 ? &key[0] : nullptr;
      if (only != nullptr && is_text(*only) && only->count - 1 < sizeof word) {
        form = only->type | only->count << 8;
        word = is_in_row ? load_padded(only->as.data, only->count)
                         : load_tail(only->as.data, only->count);
        hash = hash_short_key(head_of(*only), word);
      } else if (only != nullptr && only->type == BH_INTEGER) {
        form = BH_INTEGER;
        word = only->as.integer;
        hash = hash_short_key(BH_INTEGER, word);
      } else {
        hash = key.hash();
      }
    }

    KeyView view;
    std::uint16_t form = 0;  ///< the type and count, a byte each, of a key that needs no allocation
    std::uint64_t word = 0;
    std::uint64_t hash;
  };

  CompactKey() = default;
  /// Throws if a value is malformed.
  explicit CompactKey(const Probe& probe);
  CompactKey(CompactKey&& other) noexcept { *this = std::move(other); }
  CompactKey& operator=(CompactKey&& other) noexcept {
    std::swap(form_, other.form_);
    std::swap(word_, other.word_);
    return *this;
  }
  ~CompactKey() {
    if (is_allocated()) delete[] reinterpret_cast<const std::byte*>(allocation());
  }

  [[nodiscard]] bool matches(const Probe& probe) const {
    if (form_ != probe.form) return false;
    return is_allocated() ? has_values(probe.view) : word() == probe.word;
  }
  /// `size` is the number of the key's fields. The result may point to `spare` and into this.
  Values values(std::size_t size, bh_value& spare) const;
  [[nodiscard]] std::size_t allocated_bytes(std::size_t size) const {
    return is_allocated() ? flat_size({allocation(), size}) : 0;
  }
  /// Appends its values, without their number.
  void encode(std::string& out, std::size_t size) const;

 private:
  [[nodiscard]] bool is_allocated() const { return form_ == 0; }
  [[nodiscard]] std::uint64_t word() const { return load<std::uint64_t>(word_.data()); }
  [[nodiscard]] const bh_value* allocation() const { return std::bit_cast<const bh_value*>(word_); }
  [[nodiscard]] bool has_values(KeyView key) const;

  std::uint16_t form_ = 0;
  std::array<char, 8> word_{};  ///< as bytes, so that an entry needs no padding for it
};

}  // namespace bulkhead::engine

#pragma once

#include <bulkhead/tuple.hpp>

namespace bulkhead::builtins {

/// Finds some fields in the tuples of any input. It looks their names up once for each input.
class FieldPositions {
 public:
  FieldPositions() = default;
  explicit FieldPositions(std::vector<std::string> names) : names_(std::move(names)) {}

  [[nodiscard]] std::size_t size() const { return names_.size(); }

  /// The field that has that place among the names, or null if the tuple has none such.
  const bh_value& get(const Tuple& tuple, std::size_t place) {
    static constexpr bh_value missing{};
    const std::size_t position = positions_in(tuple)[place];
    return position < tuple.size() ? tuple.raw().values[position] : missing;
  }

 private:
  const std::vector<std::size_t>& positions_in(const Tuple& tuple) {
    for (const auto& [stream, positions] : known_) {
      if (stream == tuple.raw().stream) return positions;
    }
    std::vector<std::size_t> positions;
    for (const std::string& name : names_) {
      std::size_t position = 0;
      while (position < tuple.size() && tuple.field(position) != name) ++position;
      positions.push_back(position);
    }
    return known_.emplace_back(tuple.raw().stream, std::move(positions)).second;
  }

  std::vector<std::string> names_;
  std::vector<std::pair<const bh_stream*, std::vector<std::size_t>>> known_;
};

}  // namespace bulkhead::builtins

// Keeps the values of ${ENV-NAME} and ${SECRET-name} out of the paths that a built-in stores.
#pragma once

#include <bulkhead/bulkhead.hpp>

namespace bulkhead::builtins {

/// A value becomes a label such as ${ENV-DIR#123}. Its number is a few bits of the value's
/// checksum.
class PathMasks {
 public:
  /// Only values that occur in the component's own path are concealed.
  PathMasks(const Config& config, std::string own_path);

  [[nodiscard]] std::string conceal(std::string_view path) const;
  /// A value may have changed since, or be no secret any more. It is then looked for in the own
  /// path.
  [[nodiscard]] std::string reveal(std::string_view path) const;

 private:
  struct Mask {
    std::string value;
    std::string label;
  };

  /// `before` and `after` are the rest of the path.
  [[nodiscard]] std::string_view value_of(std::string_view label, std::string_view before,
                                          std::string_view after) const;

  std::string own_path_;
  std::vector<Mask> masks_;  ///< the longest value first, since it may hold another
};

}  // namespace bulkhead::builtins

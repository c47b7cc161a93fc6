// Extracts the fields of a tuple from a parsed JSON document, for json-decode.
#pragma once

#include <simdjson.h>

#include <bulkhead/config.hpp>
#include <deque>
#include <span>

namespace bulkhead::builtins {

class FieldReader {
 public:
  /// Takes `fields` as config/json_decode_settings.cpp has left it.
  explicit FieldReader(const Config& config);
  FieldReader(const FieldReader&) = delete;
  FieldReader& operator=(const FieldReader&) = delete;

  /// False if the document does not fit. `has_rounded_integers` is as its JsonParser says.
  bool read(simdjson::dom::element root, bool has_rounded_integers);
  /// They point into the document, and are valid until the next `read`.
  [[nodiscard]] std::span<const bh_value> values() const { return values_; }
  /// Why the last `read` has failed.
  [[nodiscard]] const std::string& failure() const { return failure_; }

 private:
  using Element = simdjson::dom::element;
  enum class Kind : std::uint8_t {
    string,
    integer,
    real,
    boolean,
    timestamp,
    milliseconds,
    seconds,
    any
  };

  static constexpr std::size_t bucket_count = 64;

  struct Field {
    std::size_t position;  ///< among the values
    Kind kind;
    bool is_optional;
    std::string label;
  };

  /// The fields' paths form a tree, so each object is gone through once.
  struct Step {
    std::string key;
    std::optional<std::size_t> index;  ///< if the key can also be a position in an array
    std::string label;
    std::vector<Field> fields;  ///< those whose path ends here
    std::vector<Step> next;
    Element found;
    bool is_found = false;
    /// A hash table of `next`, with chains.
    std::array<Step*, bucket_count> buckets{};
    Step* next_in_bucket = nullptr;
  };

  static std::size_t bucket_of(std::string_view key);
  /// Once no step moves any more.
  static void fill_buckets(Step& step);
  Step& add_path(const std::vector<std::string>& path);
  bool read_below(Step& step);
  bool find_next(Step& step);
  bool convert(const Field& field, Element element, bh_value& value);
  bool convert_timestamp(const Field& field, Element element, bh_value& value);
  [[gnu::noinline]] bool convert_any(const Field& field, Element element, bh_value& value,
                                     std::size_t level);
  /// Both return false.
  [[gnu::cold, gnu::noinline]] bool refuse(std::string_view label, std::string_view what);
  [[gnu::cold, gnu::noinline]] bool refuse(std::string_view label, std::string_view expected,
                                           Element found);

  Step root_;
  std::vector<bh_value> values_;
  std::deque<std::vector<bh_value>> items_;  ///< of the lists and maps among the values
  std::int64_t present_seconds_;             ///< since 1970
  bool has_rounded_integers_ = false;
  std::string failure_;
};

}  // namespace bulkhead::builtins

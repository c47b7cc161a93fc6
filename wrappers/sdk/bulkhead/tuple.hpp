// Tuple, the record that a bolt receives: its field values, and the stream that it came from.
#pragma once

#include <bulkhead/value.hpp>

namespace bulkhead {
inline namespace sdk2 {

/// A borrowed view. It and every std::string_view from it are valid until the call returns.
class Tuple {
 public:
  explicit Tuple(const bh_tuple& raw) : raw_(&raw) {}
  Tuple(const Tuple&) = delete;
  Tuple& operator=(const Tuple&) = delete;

  std::size_t size() const { return raw_->stream->field_count; }
  std::string_view stream() const { return detail::view(raw_->stream->name); }
  std::string_view source_component() const { return detail::view(raw_->stream->component); }
  std::size_t source_task() const { return raw_->source_task; }
  const bh_tuple& raw() const { return *raw_; }

  bool has_time() const {
    return raw_->size > offsetof(bh_tuple, time) && raw_->time != BH_NO_TIME;
  }
  /// Its event time, in milliseconds since 1970.
  std::int64_t time() const {
    if (has_time()) return raw_->time;
    throw Error("a tuple from \"" + std::string(source_component()) +
                "\" has no event time; give that component, or one before it, an eventTime");
  }

  std::string_view field(std::size_t index) const {
    return detail::view(raw_->stream->fields[checked(index)]);
  }

  std::size_t index_of(std::string_view name) const {
    for (std::size_t i = 0; i < size(); ++i) {
      if (detail::view(raw_->stream->fields[i]) == name) return i;
    }
    throw_missing('"' + std::string(name) + '"');
  }

  template <class T = Value>
  T get(std::size_t index) const {
    const bh_value& value = raw_->values[checked(index)];
    // The usual types stay clear of the handler, which would keep this from being inlined.
    if constexpr (std::is_same_v<T, std::int64_t>) {
      if (value.type != BH_INTEGER) throw_mismatch(index, BH_INTEGER);
      return value.as.integer;
    } else if constexpr (std::is_same_v<T, std::string_view>) {
      if (value.type != BH_STRING) throw_mismatch(index, BH_STRING);
      return {value.as.data, value.count};
    } else {
      try {
        return detail::Strict::read<T>(value);
      } catch (const Error& error) {
        throw_unreadable(index, error);
      }
    }
  }

  template <class T = Value>
  T get(std::string_view name) const {
    return get<T>(index_of(name));
  }

 private:
  std::size_t checked(std::size_t index) const {
    if (index >= size()) throw_missing(index);
    return index;
  }

  [[noreturn, gnu::cold, gnu::noinline]] void throw_missing(std::size_t index) const {
    throw_missing(std::to_string(index));
  }

  [[noreturn, gnu::cold, gnu::noinline]] void throw_missing(const std::string& wanted) const {
    std::string fields;
    for (std::size_t i = 0; i < size(); ++i) {
      fields.append(i == 0 ? "" : ", ").append(detail::view(raw_->stream->fields[i]));
    }
    throw Error("no field " + wanted + " in a tuple from \"" + std::string(source_component()) +
                "\", which has [" + fields + "]");
  }

  [[noreturn, gnu::cold, gnu::noinline]] void throw_mismatch(std::size_t index,
                                                             std::uint32_t wanted) const {
    throw_unreadable(index, detail::mismatch(wanted, raw_->values[index]));
  }

  [[noreturn, gnu::cold, gnu::noinline]] void throw_unreadable(std::size_t index,
                                                               const Error& error) const {
    throw Error("field \"" + std::string(field(index)) + "\" from \"" +
                std::string(source_component()) + "\": " + error.what());
  }

  const bh_tuple* raw_;
};

}  // namespace sdk2
}  // namespace bulkhead

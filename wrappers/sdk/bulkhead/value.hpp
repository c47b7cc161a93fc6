// Value, the dynamically typed value in tuples, state and configuration, and its conversions to and
// from C++ types.
#pragma once

#include <algorithm>
#include <array>
#include <bulkhead/error.hpp>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <tuple>
#include <type_traits>
#include <unordered_map>
#include <utility>
#include <vector>

namespace bulkhead {
inline namespace sdk2 {

enum class Type : std::uint32_t { null, boolean, integer, real, string, bytes, list, map };

/// Marks borrowed data as bytes and not as a string.
struct Bytes {
  std::string_view data;
};

/// Specialise this to use a type of your own as a value, with:
///   static constexpr const char* name;  state is refused if this changes
///   static Stored save(const T&);       for any value type Stored, such as a std::tuple
///   static T load(Stored);
template <class T>
struct Serializer;

namespace detail {

/// Owns what values point to while the host reads them.
class Scratch {
 public:
  Scratch() {}  // NOLINT(modernize-use-equals-default,*-member-init): the items stay unset
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  // Most stay empty. No function gets their address, so the compiler leaves those out altogether.
  [[gnu::always_inline]] ~Scratch() {
    if (kept_ != nullptr) drop(kept_);
  }

  template <class T>
  T& keep(T value) {
    auto* box = new Box<T>(kept_, std::move(value));
    kept_ = box;
    return box->value;
  }

  /// The same for the items of a tuple, of which a few need no allocation.
  template <std::size_t Size>
  const bh_value* keep_items(const std::array<bh_value, Size>& items) {
    if (Size > items_.size() - item_count_) return keep(items).data();
    bh_value* place = items_.data() + std::exchange(item_count_, item_count_ + Size);
    std::copy(items.begin(), items.end(), place);
    return place;
  }

 private:
  struct Kept {
    explicit Kept(Kept* before) : earlier(before) {}
    virtual ~Kept() = default;

    Kept* earlier;
  };

  template <class T>
  struct Box final : Kept {
    Box(Kept* before, T given) : Kept(before), value(std::move(given)) {}

    T value;
  };

  [[gnu::noinline]] static void drop(Kept* last) {
    while (last != nullptr) delete std::exchange(last, last->earlier);
  }

  Kept* kept_ = nullptr;
  std::size_t item_count_ = 0;
  std::array<bh_value, 8> items_;
};

/// Each specialisation has name(), encode(value, scratch) and decode<Reader>(raw).
template <class T, class = void>
struct Codec {
  static_assert(sizeof(T*) == 0,
                "a value is null, bool, an integer, a double, a string, Bytes, a Value, or a "
                "std::optional, std::vector, std::tuple, std::map or std::unordered_map of those; "
                "for another type, specialise bulkhead::Serializer");
};

/// Reads a value as exactly the type that it has.
struct Strict {
  template <class T>
  static T read(const bh_value& raw) {
    return Codec<T>::template decode<Strict>(raw);
  }
};

template <class T>
bh_value encode(const T& value, Scratch& scratch) {
  return Codec<std::decay_t<const T>>::encode(value, scratch);
}

inline const char* type_name(std::uint32_t type) {
  constexpr std::array names{"null", "bool", "integer", "double", "string", "bytes", "list", "map"};
  return type < names.size() ? names[type] : "unknown";
}

inline Error mismatch(std::uint32_t wanted, const bh_value& found) {
  return Error{std::string("expected ") + type_name(wanted) + ", found " + type_name(found.type)};
}

[[noreturn, gnu::cold, gnu::noinline]] inline void throw_mismatch(std::uint32_t wanted,
                                                                  const bh_value& found) {
  throw mismatch(wanted, found);
}

inline void expect(std::uint32_t type, const bh_value& raw) {
  if (raw.type != type) throw_mismatch(type, raw);
}

inline bh_value make(std::uint32_t type, std::size_t count = 0) {
  if (count > std::numeric_limits<std::uint32_t>::max()) throw Error("a value is over 4 GiB");
  return {type, static_cast<std::uint32_t>(count), {}};
}

inline bh_value make_text(std::uint32_t type, std::string_view text) {
  bh_value raw = make(type, text.size());
  raw.as.data = text.data();
  return raw;
}

}  // namespace detail

/// A view of a value of any type. It owns nothing.
class Value {
 public:
  Value() = default;
  explicit Value(const bh_value& raw) : raw_(raw) {}

  // NOLINTBEGIN(modernize-avoid-c-arrays): T is one for a string literal
  template <class T, class = std::enable_if_t<std::is_arithmetic_v<T> || std::is_same_v<T, Bytes> ||
                                              std::is_convertible_v<const T&, std::string_view>>>
  Value(const T& scalar) {
    detail::Scratch unused;
    raw_ = detail::encode(scalar, unused);
  }
  // NOLINTEND(modernize-avoid-c-arrays)

  Type type() const { return static_cast<Type>(raw_.type); }
  bool is_null() const { return raw_.type == BH_NULL; }
  const bh_value& raw() const { return raw_; }

  template <class T>
  T get() const {
    return detail::Strict::read<T>(raw_);
  }

 private:
  bh_value raw_{};
};

namespace detail {

template <>
struct Codec<Value> {
  static std::string name() { return "any"; }
  static bh_value encode(const Value& value, Scratch&) { return value.raw(); }
  template <class Reader>
  static Value decode(const bh_value& raw) {
    return Value(raw);
  }
};

template <class T>
struct Codec<
    T, std::enable_if_t<std::is_same_v<T, std::nullptr_t> || std::is_same_v<T, std::nullopt_t>>> {
  static bh_value encode(T, Scratch&) { return make(BH_NULL); }
};

template <>
struct Codec<bool> {
  static std::string name() { return "bool"; }
  static bh_value encode(bool value, Scratch&) { return {BH_BOOL, 0, {value ? 1 : 0}}; }
  template <class Reader>
  static bool decode(const bh_value& raw) {
    expect(BH_BOOL, raw);
    return raw.as.integer != 0;
  }
};

template <class T>
struct Codec<T, std::enable_if_t<std::is_integral_v<T> && !std::is_same_v<T, bool>>> {
  static std::string name() { return "integer"; }
  static bh_value encode(T value, Scratch&) {
    if constexpr (std::is_unsigned_v<T> && sizeof(T) == sizeof(std::int64_t)) {
      if (value > static_cast<T>(std::numeric_limits<std::int64_t>::max())) {
        throw Error(std::to_string(value) + " does not fit a signed 64-bit integer");
      }
    }
    return {BH_INTEGER, 0, {static_cast<std::int64_t>(value)}};
  }
  template <class Reader>
  static T decode(const bh_value& raw) {
    expect(BH_INTEGER, raw);
    const std::int64_t wide = raw.as.integer;
    const auto narrow = static_cast<T>(wide);
    if (static_cast<std::int64_t>(narrow) != wide || (std::is_unsigned_v<T> && wide < 0)) {
      throw Error(std::to_string(wide) + " does not fit " +
                  (std::is_unsigned_v<T> ? "an unsigned " : "a signed ") +
                  std::to_string(8 * sizeof(T)) + "-bit integer");
    }
    return narrow;
  }
};

template <class T>
struct Codec<T, std::enable_if_t<std::is_floating_point_v<T>>> {
  static std::string name() { return "double"; }
  static bh_value encode(T value, Scratch&) {
    bh_value raw = make(BH_DOUBLE);
    raw.as.real = static_cast<double>(value);
    return raw;
  }
  template <class Reader>
  static T decode(const bh_value& raw) {
    if (raw.type == BH_INTEGER) return static_cast<T>(raw.as.integer);
    expect(BH_DOUBLE, raw);
    return static_cast<T>(raw.as.real);
  }
};

template <class T>
struct Codec<T, std::enable_if_t<std::is_convertible_v<const T&, std::string_view> &&
                                 !std::is_same_v<T, std::nullptr_t>>> {
  static std::string name() { return "string"; }
  static bh_value encode(const T& value, Scratch&) {
    if constexpr (std::is_pointer_v<T>) {
      if (value == nullptr) return make(BH_NULL);
    }
    return make_text(BH_STRING, value);
  }
  template <class Reader>
  static T decode(const bh_value& raw) {
    expect(BH_STRING, raw);
    return T(raw.as.data, raw.count);
  }
};

template <>
struct Codec<Bytes> {
  static std::string name() { return "bytes"; }
  static bh_value encode(Bytes value, Scratch&) { return make_text(BH_BYTES, value.data); }
  template <class Reader>
  static Bytes decode(const bh_value& raw) {
    expect(BH_BYTES, raw);
    return {{raw.as.data, raw.count}};
  }
};

template <>
struct Codec<std::vector<std::byte>> {
  static std::string name() { return "bytes"; }
  static bh_value encode(const std::vector<std::byte>& value, Scratch&) {
    return make_text(BH_BYTES, {reinterpret_cast<const char*>(value.data()), value.size()});
  }
  template <class Reader>
  static std::vector<std::byte> decode(const bh_value& raw) {
    expect(BH_BYTES, raw);
    const auto* first = reinterpret_cast<const std::byte*>(raw.as.data);
    return {first, first + raw.count};
  }
};

template <class T>
struct Codec<std::optional<T>> {
  static std::string name() { return "optional<" + Codec<T>::name() + ">"; }
  static bh_value encode(const std::optional<T>& value, Scratch& scratch) {
    return value ? detail::encode(*value, scratch) : make(BH_NULL);
  }
  template <class Reader>
  static std::optional<T> decode(const bh_value& raw) {
    if (raw.type == BH_NULL) return std::nullopt;
    return Reader::template read<T>(raw);
  }
};

template <class T>
struct Codec<std::vector<T>> {
  static std::string name() { return "list<" + Codec<T>::name() + ">"; }
  static bh_value encode(const std::vector<T>& list, Scratch& scratch) {
    auto& items = scratch.keep(std::vector<bh_value>());
    items.reserve(list.size());
    for (const auto& item : list) items.push_back(detail::encode<T>(item, scratch));
    bh_value raw = make(BH_LIST, list.size());
    raw.as.items = items.data();
    return raw;
  }
  template <class Reader>
  static std::vector<T> decode(const bh_value& raw) {
    expect(BH_LIST, raw);
    std::vector<T> list;
    list.reserve(raw.count);
    for (std::size_t i = 0; i < raw.count; ++i) {
      list.push_back(Reader::template read<T>(raw.as.items[i]));
    }
    return list;
  }
};

template <class... Parts>
struct Codec<std::tuple<Parts...>> {
  static std::string name() {
    std::string text = ((Codec<Parts>::name() + ',') + ...);
    text.back() = '>';
    return "tuple<" + text;
  }
  static bh_value encode(const std::tuple<Parts...>& value, Scratch& scratch) {
    const auto encode_each = [&](const Parts&... parts) {
      return std::array<bh_value, sizeof...(Parts)>{detail::encode(parts, scratch)...};
    };
    bh_value raw = make(BH_LIST, sizeof...(Parts));
    raw.as.items = scratch.keep_items(std::apply(encode_each, value));
    return raw;
  }
  template <class Reader>
  static std::tuple<Parts...> decode(const bh_value& raw) {
    expect(BH_LIST, raw);
    if (raw.count != sizeof...(Parts)) throw_wrong_size(raw.count);
    return decode_each<Reader>(raw.as.items, std::index_sequence_for<Parts...>());
  }
  [[noreturn, gnu::cold, gnu::noinline]] static void throw_wrong_size(std::size_t size) {
    throw Error("expected " + name() + ", found a list of " + std::to_string(size));
  }
  template <class Reader, std::size_t... Indexes>
  static std::tuple<Parts...> decode_each(const bh_value* items, std::index_sequence<Indexes...>) {
    return {Reader::template read<Parts>(items[Indexes])...};
  }
};

template <class T>
struct Codec<T, std::void_t<decltype(Serializer<T>::name)>> {
  using Stored = std::decay_t<decltype(Serializer<T>::save(std::declval<const T&>()))>;

  static std::string name() { return Serializer<T>::name; }
  static bh_value encode(const T& value, Scratch& scratch) {
    return detail::encode(scratch.keep<Stored>(Serializer<T>::save(value)), scratch);
  }
  template <class Reader>
  static T decode(const bh_value& raw) {
    return Serializer<T>::load(Reader::template read<Stored>(raw));
  }
};

template <class Map>
struct MapCodec {
  using Key = typename Map::key_type;
  using Mapped = typename Map::mapped_type;

  static std::string name() {
    return "map<" + Codec<Key>::name() + "," + Codec<Mapped>::name() + ">";
  }
  static bh_value encode(const Map& map, Scratch& scratch) {
    auto& items = scratch.keep(std::vector<bh_value>());
    items.reserve(2 * map.size());
    for (const auto& [key, mapped] : map) {
      items.push_back(detail::encode(key, scratch));
      items.push_back(detail::encode(mapped, scratch));
    }
    bh_value raw = make(BH_MAP, map.size());
    raw.as.items = items.data();
    return raw;
  }
  template <class Reader>
  static Map decode(const bh_value& raw) {
    expect(BH_MAP, raw);
    Map map;
    for (std::size_t i = 0; i < raw.count; ++i) {
      map.emplace(Reader::template read<Key>(raw.as.items[2 * i]),
                  Reader::template read<Mapped>(raw.as.items[2 * i + 1]));
    }
    return map;
  }
};

template <class... Parameters>
struct Codec<std::map<Parameters...>> : MapCodec<std::map<Parameters...>> {};
template <class... Parameters>
struct Codec<std::unordered_map<Parameters...>> : MapCodec<std::unordered_map<Parameters...>> {};

}  // namespace detail
}  // namespace sdk2
}  // namespace bulkhead

// Keyed state that holds a map or a list for each key. A checkpoint writes only the entries that
// have changed. Every call works on the current key, so make it inside `execute` or `on_timer`.
#pragma once

#include <bulkhead/ext/keyed_maps.h>

#include <bulkhead/value.hpp>

namespace bulkhead {
inline namespace sdk2 {

template <class T>
class KeyedList;

/// It is ordered: numbers by size, strings byte by byte, and tuples and vectors item by item. `Key`
/// must own its data, so it is no std::string_view.
template <class Key, class T>
class KeyedMap {
 public:
  using Entry = std::pair<Key, T>;

  KeyedMap() = default;
  KeyedMap(const bh_host& host, const bh_keyed_maps& calls, bh_keyed_map* handle)
      : host_(&host), calls_(&calls), handle_(handle) {}

  std::optional<T> find(const Key& key) const {
    detail::Scratch scratch;
    const bh_value subkey = detail::encode(key, scratch);
    bh_value value;
    if (check(calls().get(handle_, &subkey, &value)) == BH_ABSENT) return std::nullopt;
    return detail::Strict::read<T>(value);
  }
  /// T{} when nothing is set.
  T get(const Key& key) const { return find(key).value_or(T{}); }
  bool contains(const Key& key) const { return find(key).has_value(); }
  bool empty() const { return !key_at_end(BH_AFTER); }

  void set(const Key& key, const T& value) {
    detail::Scratch scratch;
    const bh_value subkey = detail::encode(key, scratch);
    const bh_value raw = detail::encode(value, scratch);
    check(calls().set(handle_, &subkey, &raw));
  }
  void erase(const Key& key) {
    detail::Scratch scratch;
    const bh_value subkey = detail::encode(key, scratch);
    check(calls().erase(handle_, &subkey));
  }
  void clear() {
    while (const auto key = key_at_end(BH_AFTER)) erase(*key);
  }

  std::optional<Entry> first() const { return seek(nullptr, BH_AFTER); }
  std::optional<Entry> last() const { return seek(nullptr, BH_BEFORE); }
  std::optional<Entry> at_or_after(const Key& key) const { return seek(&key, BH_AT_OR_AFTER); }
  std::optional<Entry> at_or_before(const Key& key) const { return seek(&key, BH_AT_OR_BEFORE); }

  /// Calls `visit(const Key&, const T&)` for each entry in order. It may change the map.
  template <class Visit>
  void for_each(Visit&& visit) const {
    for (auto entry = first(); entry; entry = seek(&entry->first, BH_AFTER))
      visit(std::as_const(entry->first), std::as_const(entry->second));
  }

  /// The same from `from` up to `to`, which is no part of the range. `Key` needs an operator< that
  /// agrees with the map's order.
  template <class Visit>
  void for_each(const Key& from, const Key& to, Visit&& visit) const {
    for (auto entry = at_or_after(from); entry && entry->first < to;
         entry = seek(&entry->first, BH_AFTER))
      visit(std::as_const(entry->first), std::as_const(entry->second));
  }

 private:
  static_assert(!std::is_same_v<Key, std::string_view>, "use std::string as the map's key");

  friend class KeyedList<T>;

  /// The first or the last key, without reading its value.
  std::optional<Key> key_at_end(std::uint32_t direction) const {
    bh_value subkey;
    bh_value value;
    if (check(calls().seek(handle_, nullptr, direction, &subkey, &value)) == BH_ABSENT)
      return std::nullopt;
    return detail::Strict::read<Key>(subkey);
  }

  std::optional<Entry> seek(const Key* from, std::uint32_t direction) const {
    detail::Scratch scratch;
    const bh_value start = from != nullptr ? detail::encode(*from, scratch) : bh_value{};
    bh_value subkey;
    bh_value value;
    const bh_status status =
        calls().seek(handle_, from != nullptr ? &start : nullptr, direction, &subkey, &value);
    if (check(status) == BH_ABSENT) return std::nullopt;
    return Entry(detail::Strict::read<Key>(subkey), detail::Strict::read<T>(value));
  }

  const bh_keyed_maps& calls() const {
    if (calls_ == nullptr) throw Error("this state is not open: assign it from the Context first");
    return *calls_;
  }
  bh_status check(bh_status status) const { return detail::check(*host_, status); }

  const bh_host* host_ = nullptr;
  const bh_keyed_maps* calls_ = nullptr;
  bh_keyed_map* handle_ = nullptr;
};

/// Appending costs the same however long the list is.
template <class T>
class KeyedList {
 public:
  KeyedList() = default;
  explicit KeyedList(KeyedMap<std::int64_t, T> items) : items_(items) {}

  void append(const T& value) { items_.set(items_.key_at_end(BH_BEFORE).value_or(-1) + 1, value); }
  /// Removes the first item, and returns it. `T` must own its data.
  std::optional<T> take_first() {
    auto first = items_.first();
    if (!first) return std::nullopt;
    items_.erase(first->first);
    return std::move(first->second);
  }
  void clear() { items_.clear(); }
  bool empty() const { return items_.empty(); }

  /// Calls `visit(const T&)` for each item, in the order in which they were appended.
  template <class Visit>
  void for_each(Visit&& visit) const {
    items_.for_each([&](std::int64_t /*place*/, const T& value) { visit(value); });
  }
  /// These two read the whole list.
  std::vector<T> get() const {
    std::vector<T> all;
    for_each([&](const T& value) { all.push_back(value); });
    return all;
  }
  std::size_t size() const { return get().size(); }

 private:
  KeyedMap<std::int64_t, T> items_;
};

}  // namespace sdk2
}  // namespace bulkhead

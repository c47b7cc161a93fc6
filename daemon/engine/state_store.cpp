#include "daemon/engine/state_store.hpp"

#include <fmt/core.h>

#include <optional>
#include <stdexcept>
#include <utility>

namespace bulkhead::engine {
namespace {

/// A value that owns what it points to. A scalar takes no allocation.
class StoredValue {
 public:
  void set(const bh_value& value) {
    // The copy is made before the old one goes, since `value` may point into it.
    storage_ = value.type < BH_STRING ? OwnedValues() : OwnedValues({&value, 1});
    value_ = storage_.data() != nullptr ? *storage_.data() : value;
  }
  [[nodiscard]] const bh_value& get() const { return value_; }

 private:
  bh_value value_{};
  OwnedValues storage_;
};

class TaskState final : public host::State {
 public:
  const bh_value* get() override { return stored_ ? &stored_->get() : nullptr; }
  void set(const bh_value& value) override {
    StoredValue copy;
    copy.set(value);
    stored_ = std::move(copy);
  }
  void erase() override { stored_.reset(); }
  void for_each(const Visitor& /*visit*/) override {
    throw std::runtime_error("for_each needs keyed state");
  }

 private:
  std::optional<StoredValue> stored_;
};

/// A table with linear probing. The current key is looked up once for each tuple.
class KeyedState final : public host::State {
 public:
  KeyedState(const CurrentKey& key, const bh_stream& shape) : key_(key), shape_(shape) {}

  const bh_value* get() override {
    const Entry& entry = entries_[locate()];
    return entry.used() ? &entry.value.get() : nullptr;
  }

  void set(const bh_value& value) override {
    Entry& entry = entries_[locate()];
    if (entry.used()) {
      entry.value.set(value);
      return;
    }
    refuse_during_walk();
    entry.value.set(value);
    gathered_.clear();
    for (const std::size_t position : key_.positions) gathered_.push_back(key_.values[position]);
    entry.key = OwnedValues(gathered_);
    entry.hash = hash_;
    if (++size_ * 4 > entries_.size() * 3) grow();
  }

  void erase() override {
    std::size_t hole = locate();
    if (!entries_[hole].used()) return;
    refuse_during_walk();
    // Later entries of the run move back, unless that would put one before its home.
    for (std::size_t at = next(hole); entries_[at].used(); at = next(at)) {
      if (((at - entries_[at].hash) & mask()) >= ((at - hole) & mask())) {
        entries_[std::exchange(hole, at)] = std::move(entries_[at]);
      }
    }
    entries_[hole] = {};
    --size_;
    located_for_.reset();
  }

  void for_each(const Visitor& visit) override {
    ++walks_;
    for (const Entry& entry : entries_) {
      if (!entry.used()) continue;
      if (!visit({sizeof(bh_tuple), 0, entry.key.data(), &shape_}, entry.value.get())) break;
    }
    --walks_;
  }

 private:
  struct Entry {
    std::uint64_t hash = 0;
    OwnedValues key;
    StoredValue value;

    [[nodiscard]] bool used() const { return key.data() != nullptr; }
  };

  [[nodiscard]] std::size_t mask() const { return entries_.size() - 1; }
  [[nodiscard]] std::size_t next(std::size_t at) const { return (at + 1) & mask(); }

  /// The current key's entry, or the free one where it belongs.
  std::size_t locate() {
    if (key_.values == nullptr) {
      throw std::runtime_error(
          "outside execute there is no key, so keyed state offers only for_each");
    }
    if (located_for_ == key_.serial) return located_;
    hash_ = hash_key(key_.values, key_.positions);
    located_ = hash_ & mask();
    while (entries_[located_].used() && !is_current(entries_[located_])) located_ = next(located_);
    located_for_ = key_.serial;
    return located_;
  }

  [[nodiscard]] bool is_current(const Entry& entry) const {
    if (entry.hash != hash_) return false;
    const bh_value* stored = entry.key.data();
    for (const std::size_t position : key_.positions) {
      if (!same_value(*stored++, key_.values[position])) return false;
    }
    return true;
  }

  void grow() {
    std::vector<Entry> old = std::exchange(entries_, std::vector<Entry>(2 * entries_.size()));
    for (Entry& entry : old) {
      if (!entry.used()) continue;
      std::size_t at = entry.hash & mask();
      while (entries_[at].used()) at = next(at);
      entries_[at] = std::move(entry);
    }
    located_for_.reset();
  }

  void refuse_during_walk() const {
    if (walks_ > 0) throw std::runtime_error("keys cannot be added or erased inside for_each");
  }

  const CurrentKey& key_;
  const bh_stream& shape_;
  std::vector<Entry> entries_{16};
  std::size_t size_ = 0;
  std::optional<std::uint64_t> located_for_;
  std::size_t located_ = 0;
  std::uint64_t hash_ = 0;
  std::vector<bh_value> gathered_;
  int walks_ = 0;
};

}  // namespace

host::State& StateStore::open(const bh_state_spec& spec) {
  const std::string name(host::view(spec.name));
  const std::string type(host::view(spec.type));
  if (const auto found = states_.find(name); found != states_.end()) {
    const Named& open = found->second;
    if (open.scope == spec.scope && open.type == type) return *open.state;
    throw std::runtime_error(fmt::format("state \"{}\" is already open as {} state of type {}",
                                         name, open.scope == BH_KEYED_STATE ? "keyed" : "task",
                                         open.type));
  }
  std::unique_ptr<host::State> state;
  if (spec.scope == BH_TASK_STATE) {
    state = std::make_unique<TaskState>();
  } else if (spec.scope == BH_KEYED_STATE && key_shape_ != nullptr) {
    state = std::make_unique<KeyedState>(key_, *key_shape_);
  } else {
    throw std::runtime_error(fmt::format(
        "keyed state \"{}\" needs every input grouped by FIELDS, each by as many fields", name));
  }
  return *states_.emplace(name, Named{spec.scope, type, std::move(state)}).first->second.state;
}

}  // namespace bulkhead::engine

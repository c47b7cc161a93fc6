#include "daemon/changelog/logged_backend.hpp"

#include <fmt/core.h>

namespace bulkhead::changelog {
namespace {

using engine::TableSpec;
using engine::Values;

/// The memory that a noted change takes beside its key and value.
constexpr std::size_t change_overhead = 80;

/// A change is encoded before the table makes it, since its arguments may point into the table. It
/// is noted afterwards, since the table may refuse it.
template <class Interface>
class LoggedTable : public Interface {
 public:
  LoggedTable(std::unique_ptr<Interface> table, const TableSpec& spec, PendingCommit& commit)
      : table_(std::move(table)), spec_(spec), commit_(commit), held_(commit) {}

  [[nodiscard]] std::size_t size() const final { return table_->size(); }
  void reserve(std::size_t keys) final { table_->reserve(keys); }
  void prefetch(engine::KeyHashes keys) final { table_->prefetch(keys); }
  bool attach(const engine::DiskReference& saved, std::uint64_t count) final {
    return table_->attach(saved, count);
  }

  void set_time_to_live(engine::TimeToLive time_to_live) final {
    time_to_live_ = time_to_live;
    may_expire_ = may_expire_ || time_to_live.milliseconds > 0;
    table_->set_time_to_live(time_to_live);
  }

  bool sweep() final {
    spec_.ledger.on_expiry = [this](std::string_view key) {
      key_ = key;
      note_erasure();
      spec_.ledger.is_dirty = true;
    };
    const bool can_expire = table_->sweep();
    spec_.ledger.on_expiry = nullptr;
    return can_expire;
  }

  std::shared_ptr<engine::StateSnapshot> snapshot(bool full) final {
    StateChanges changes{{*spec_.descriptor, may_expire_}, std::exchange(entries_, {})};
    entries_.reserve(changes.entries.size());
    held_.clear();
    commit_.add([&](Changes& all) { all.states.push_back(std::move(changes)); });
    return table_->snapshot(full);
  }

  /// An entry that has expired meanwhile never reaches the table, so no sweep would find it.
  void restore(Values key, std::uint64_t hash, const bh_value* value, std::uint64_t expires) final {
    const bool has_expired = value != nullptr && time_to_live_.has_passed(expires, spec_.ledger);
    if (has_expired) {
      encode_key(key);
      note_erasure();
    } else if (!entries_.empty()) {
      encode_key(key);
      entries_.erase(key_);
    }
    table_->restore(key, hash, value, expires);
  }

 protected:
  Interface& table() { return *table_; }

  void encode_key(Values key, const bh_value* subkey = nullptr) {
    key_.clear();
    engine::put_number(key_, key.size() + (subkey != nullptr ? 1 : 0));
    for (const bh_value& part : key) engine::put_value(key_, part);
    if (subkey != nullptr) put_checked(key_, *subkey);
  }

  void encode_current_key(const bh_value* subkey = nullptr) {
    spec_.key->require();
    spec_.key->view().gather(gathered_);
    encode_key(gathered_, subkey);
  }

  /// `set` gives the encoded key that value. With `is_constant`, an entry's value never changes.
  template <class Set>
  void log_set(const bh_value& value, Set set, bool is_constant = false) {
    value_.clear();
    engine::put_number(value_, time_to_live_.expiry(spec_.ledger) + 1);
    put_checked(value_, value);
    if (key_.size() + value_.size() > largest_entry) refuse_size();
    const std::size_t size_before = size();
    set();
    const bool is_added = size() > size_before;
    if (is_constant && !is_added) return;
    const auto [entry, is_first] = entries_.try_emplace(key_);
    std::string& noted = entry->second.value;
    if (is_first) {
      entry->second.is_new = is_added;
      held_.add(change_overhead + key_.size());
    }
    if (value_.size() > noted.size()) held_.add(value_.size() - noted.size());
    noted = value_;
  }

  template <class Erase>
  void log_erasure(Erase erase) {
    const std::size_t size_before = size();
    erase();
    if (size() < size_before) note_erasure();
  }

  void note_erasure() {
    const auto [entry, is_first] = entries_.try_emplace(key_);
    if (is_first) held_.add(change_overhead + key_.size());
    if (entry->second.is_new) {
      entries_.erase(entry);
    } else {
      entry->second.value.clear();
    }
  }

 private:
  static void put_checked(std::string& out, const bh_value& value) {
    engine::flat_size({&value, 1});
    engine::put_value(out, value);
  }

  [[noreturn]] void refuse_size() const {
    throw std::runtime_error(fmt::format(
        "an entry of state \"{}\" would have {} bytes, and a changelog takes at most {}; spread it "
        "over the entries of a keyed map or list",
        spec_.descriptor->name, key_.size() + value_.size(), largest_entry));
  }

  std::unique_ptr<Interface> table_;
  TableSpec spec_;
  PendingCommit& commit_;
  HeldBytes held_;
  engine::TimeToLive time_to_live_;
  bool may_expire_ = false;
  StateChanges::Entries entries_;
  std::vector<bh_value> gathered_;
  std::string key_;
  std::string value_;
};

class LoggedStateTable final : public LoggedTable<engine::StateTable> {
 public:
  LoggedStateTable(std::unique_ptr<engine::StateTable> table, const TableSpec& spec,
                   PendingCommit& commit)
      : LoggedTable(std::move(table), spec, commit), is_keyed_(spec.scope == BH_KEYED_STATE) {}

  void select(const bh_value& key) override {
    table().select(key);
    selected_ = {&key, 1};
  }
  const bh_value* get() override { return table().get(); }
  void for_each(const Visitor& visit) override { table().for_each(visit); }

  void set(const bh_value& value) override {
    encode_own_key();
    log_set(value, [&] { table().set(value); });
  }

  void erase() override {
    encode_own_key();
    log_erasure([this] { table().erase(); });
  }

 private:
  void encode_own_key() { is_keyed_ ? encode_current_key() : encode_key(selected_); }

  bool is_keyed_;
  Values selected_;  ///< empty for task state
};

class LoggedSortedTable final : public LoggedTable<engine::SortedTable> {
 public:
  using LoggedTable::LoggedTable;

  const bh_value* get(const bh_value& subkey) override { return table().get(subkey); }
  std::optional<Entry> seek(const bh_value* from, std::uint32_t direction) override {
    return table().seek(from, direction);
  }

  void set(const bh_value& subkey, const bh_value& value) override {
    encode_current_key(&subkey);
    log_set(value, [&] { table().set(subkey, value); });
  }

  void erase(const bh_value& subkey) override {
    encode_current_key(&subkey);
    log_erasure([&] { table().erase(subkey); });
  }
};

class LoggedTimerTable final : public LoggedTable<engine::TimerTable> {
 public:
  using LoggedTable::LoggedTable;

  engine::KeyHashes announce_first(std::size_t count) override {
    return table().announce_first(count);
  }
  std::int64_t first_time() override { return table().first_time(); }

  void set(std::int64_t time, std::int64_t tag) override {
    encode_current_key(subkey_of(time, tag));
    log_set({}, [&] { table().set(time, tag); }, true);
  }

  void cancel(std::int64_t time, std::int64_t tag) override {
    encode_current_key(subkey_of(time, tag));
    log_erasure([&] { table().cancel(time, tag); });
  }

  Timer take_first() override {
    const Timer timer = table().take_first();
    encode_key(timer.key, subkey_of(timer.time, timer.tag));
    note_erasure();
    return timer;
  }

 private:
  const bh_value* subkey_of(std::int64_t time, std::int64_t tag) {
    time_and_tag_ = {operators::integer_value(time), operators::integer_value(tag)};
    subkey_ = operators::list_value(time_and_tag_.data(), time_and_tag_.size());
    return &subkey_;
  }

  std::array<bh_value, 2> time_and_tag_{};
  bh_value subkey_{};
};

}  // namespace

std::unique_ptr<engine::StateTable> LoggedBackend::create_table(const TableSpec& spec) {
  return std::make_unique<LoggedStateTable>(tables_.create_table(spec), spec, commit_);
}

std::unique_ptr<engine::SortedTable> LoggedBackend::create_sorted_table(const TableSpec& spec) {
  return std::make_unique<LoggedSortedTable>(tables_.create_sorted_table(spec), spec, commit_);
}

std::unique_ptr<engine::TimerTable> LoggedBackend::create_timer_table(const TableSpec& spec) {
  return std::make_unique<LoggedTimerTable>(tables_.create_timer_table(spec), spec, commit_);
}

}  // namespace bulkhead::changelog

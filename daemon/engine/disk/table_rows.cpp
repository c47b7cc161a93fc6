#include "daemon/engine/disk/table_rows.hpp"

#include "daemon/engine/disk/row_keys.hpp"
#include "daemon/engine/state/operation.hpp"

namespace bulkhead::engine {
namespace {

constexpr std::size_t least_rows_swept = 1024;
/// A sweep goes on while it finds rows that have expired, for so many of them.
constexpr std::size_t most_rows_expired = 16384;
/// An idle task has to look at the budget now and then while it has so much in a cache.
constexpr std::size_t notable_cache_bytes = 1 << 20;

class DiskSnapshot final : public StateSnapshot {
 public:
  DiskSnapshot(DiskDatabase& database, std::uint64_t seal, DiskReference reference)
      : database_(database), seal_(seal), reference_(reference) {}

  [[nodiscard]] bool is_on_disk() const override { return true; }
  void read(const Sink& sink) override {
    reference_.database = database_.seal(seal_);
    sink(reference_.encode());
  }

 private:
  DiskDatabase& database_;
  std::uint64_t seal_;
  DiskReference reference_;
};

}  // namespace

TableRows::TableRows(const DiskTableSpec& spec)
    : ledger(spec.ledger),
      cached(spec.budget),
      database_(spec.database),
      id_(database_.add_table()),
      prefix_(row_prefix(id_)) {}

TableRows::~TableRows() {
  ledger.keys.subtract(count_);
  ledger.bytes.subtract(bytes_);
  if (may_have_rows_) database_.release(id_);
}

void TableRows::attach(const DiskReference& saved, std::uint64_t count) {
  id_ = saved.table;
  prefix_ = row_prefix(id_);
  database_.claim(id_);
  may_have_rows_ = count > 0;
  count_ = count;
  ledger.keys.add(count);
  count_bytes(0, saved.bytes);
  first_expiry_ = 1;
}

void TableRows::count_added() {
  ++count_;
  ledger.keys.add();
}

void TableRows::count_removed() {
  --count_;
  ledger.keys.subtract(1);
}

void TableRows::count_bytes(std::size_t before, std::size_t after) {
  bytes_ += after - before;
  ledger.bytes.add(after - before);
}

void TableRows::stage(std::string_view key, std::string_view operation) {
  staged_.add(key, operation);
  may_have_rows_ = true;
  if (operation.empty()) return;
  if (const std::uint64_t expires = expiry_of(operation)) {
    first_expiry_ = std::min(first_expiry_, expires);
    ++staged_since_sweep_;
  }
}

std::shared_ptr<StateSnapshot> TableRows::freeze() {
  seal_ = database_.freeze(id_, std::exchange(staged_, {}));
  return std::make_shared<DiskSnapshot>(database_, seal_,
                                        DiskReference{.table = id_, .bytes = bytes_});
}

bool TableRows::sweep(const Expire& expire) {
  if (time_to_live.milliseconds == 0 || count_ == 0) return cached.bytes() >= notable_cache_bytes;
  if (is_frozen()) return true;
  // It has to pass over the rows faster than they come.
  const std::size_t wanted = least_rows_swept + 2 * std::exchange(staged_since_sweep_, 0);
  if (!swept_to_) {
    if (!has_expired(first_expiry_)) return true;
    first_expiry_ = UINT64_MAX;
    swept_to_ = prefix_;
  }
  const auto cursor = store().scan(*swept_to_, prefix_ + after_all_values);
  std::size_t kept = 0;
  std::size_t expired = 0;
  for (KeyValueStore::Row row; cursor->next(row);) {
    if (kept >= wanted || expired >= wanted + most_rows_expired) {
      swept_to_ = row.key;
      return true;
    }
    const std::uint64_t expires = expiry_of(row.value);
    if (has_expired(expires)) {
      ++expired;
      expire(row);
      continue;
    }
    ++kept;
    if (expires != 0) first_expiry_ = std::min(first_expiry_, expires);
  }
  swept_to_.reset();
  return true;
}

}  // namespace bulkhead::engine

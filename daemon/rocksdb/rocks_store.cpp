// The disk backend's database, on RocksDB. storage/state_layout.hpp names its folders.
#include <rocksdb/convenience.h>
#include <rocksdb/db.h>
#include <rocksdb/utilities/checkpoint.h>

#include <atomic>

#include "daemon/rocksdb/entry_point.hpp"
#include "daemon/rocksdb/patient_file_system.hpp"
#include "daemon/rocksdb/tuning.hpp"
#include "daemon/storage/state_layout.hpp"
#include "isolation/posix/descriptor.hpp"

namespace bulkhead::rocks {
namespace {

namespace fs = std::filesystem;
using engine::KeyValueStore;

void check(const rocksdb::Status& status, const KeyValueStore::Listener& listener) {
  if (status.ok()) return;
  listener.failed(status.ToString());
  throw std::runtime_error(status.ToString());
}

rocksdb::WriteOptions unlogged() {
  rocksdb::WriteOptions options;
  options.disableWAL = true;
  return options;
}

class RocksCursor final : public KeyValueStore::Cursor {
 public:
  RocksCursor(rocksdb::DB& database, std::string_view from, std::string_view to, bool is_forward,
              const KeyValueStore::Listener& listener)
      : from_(from), to_(to), is_forward_(is_forward), listener_(listener) {
    rocksdb::ReadOptions options;
    options.iterate_lower_bound = &lower_bound_;
    options.iterate_upper_bound = &upper_bound_;
    iterator_.reset(database.NewIterator(options));
  }

  bool next(KeyValueStore::Row& row) override {
    if (std::exchange(has_begun_, true)) {
      is_forward_ ? iterator_->Next() : iterator_->Prev();
    } else {
      is_forward_ ? iterator_->Seek(lower_bound_) : iterator_->SeekToLast();
    }
    if (!iterator_->Valid()) {
      check(iterator_->status(), listener_);
      return false;
    }
    row = {iterator_->key().ToStringView(), iterator_->value().ToStringView()};
    return true;
  }

 private:
  std::string from_;
  std::string to_;
  rocksdb::Slice lower_bound_{from_};
  rocksdb::Slice upper_bound_{to_};
  bool is_forward_;
  bool has_begun_ = false;
  const KeyValueStore::Listener& listener_;
  std::unique_ptr<rocksdb::Iterator> iterator_;
};

class RocksStore final : public KeyValueStore {
 public:
  explicit RocksStore(StoreOptions options)
      : options_(std::move(options)), folder_(options_.state_folder / storage::layout::disk) {}

  void open(std::uint64_t saved, Listener listener) override {
    close();
    if (saved != 0 && !fs::exists(path_of(saved) / "CURRENT"))
      throw engine::DamagedDatabase("the state on disk, " + path_of(saved).string() +
                                    ", is missing");
    listener_ = std::move(listener);
    last_saved_ = saved;
    environment_ = rocksdb::NewCompositeEnv(std::make_shared<PatientFileSystem>(listener_.waits));
    rocksdb::Options options = tuned_options(options_.memory);
    options.env = environment_.get();
    options.create_if_missing = saved == 0;
    if (!options_.is_read_only) prepare_live_folder(saved);
    rocksdb::DB* opened = nullptr;
    const rocksdb::Status status =
        options_.is_read_only ? rocksdb::DB::OpenForReadOnly(options, path_of(saved), &opened)
                              : rocksdb::DB::Open(options, live_folder(), &opened);
    database_.reset(opened);
    if (saved != 0 && (status.IsCorruption() || status.IsNotFound() || status.IsPathNotFound())) {
      throw engine::DamagedDatabase("the state on disk, " + path_of(saved).string() +
                                    ", is damaged: " + status.ToString());
    }
    if (!status.ok()) throw std::system_error(EIO, std::generic_category(), status.ToString());
  }

  void close() override {
    database_.reset();
    std::error_code removed_at_the_next_start;
    if (options_.is_read_only) return;
    fs::remove_all(live_folder(), removed_at_the_next_start);
    // This works only if it is empty, and then no later worker has to load RocksDB.
    fs::remove(folder_, removed_at_the_next_start);
  }

  bool get(std::string_view key, std::string& value) override {
    const rocksdb::Status status = database_->Get({}, key, &value);
    if (status.IsNotFound()) return false;
    check(status, listener_);
    return true;
  }

  std::unique_ptr<Cursor> scan(std::string_view from, std::string_view to,
                               Direction direction) override {
    return std::make_unique<RocksCursor>(*database_, from, to, direction == Direction::forward,
                                         listener_);
  }

  void write(std::span<const Row> rows) override {
    constexpr std::size_t batch_bytes = 128 << 10;
    rocksdb::WriteBatch batch;
    for (const Row& row : rows) {
      check(row.value.empty() ? batch.Delete(row.key) : batch.Put(row.key, row.value), listener_);
      if (batch.GetDataSize() < batch_bytes && &row != &rows.back()) continue;
      check(database_->Write(unlogged(), &batch), listener_);
      batch.Clear();
    }
  }

  void erase_range(std::string_view from, std::string_view to) override {
    const rocksdb::Slice begin(from);
    const rocksdb::Slice end(to);
    rocksdb::ColumnFamilyHandle* all = database_->DefaultColumnFamily();
    check(rocksdb::DeleteFilesInRange(database_.get(), all, &begin, &end, false), listener_);
    check(database_->DeleteRange(unlogged(), all, begin, end), listener_);
  }

  std::uint64_t save() override {
    // A folder of that number may be one that a checkpoint has named, and that is damaged.
    do ++last_saved_;
    while (fs::exists(path_of(last_saved_)));
    rocksdb::Checkpoint* made = nullptr;
    check(rocksdb::Checkpoint::Create(database_.get(), &made), listener_);
    const std::unique_ptr<rocksdb::Checkpoint> checkpoint(made);
    check(checkpoint->CreateCheckpoint(path_of(last_saved_)), listener_);
    posix::sync(folder_);
    saved_bytes_ = 0;
    for (const fs::directory_entry& file : fs::directory_iterator(path_of(last_saved_))) {
      if (is_table_file(file)) saved_bytes_ += file.file_size();
    }
    return last_saved_;
  }

  void keep_only(std::uint64_t saved) override {
    std::error_code removed_next_time;
    for (const fs::path& path : fs::directory_iterator(folder_, removed_next_time)) {
      if (path != path_of(saved) && path != live_folder()) fs::remove_all(path, removed_next_time);
    }
  }

  bool has_shrunk() override {
    constexpr std::uint64_t least_gain = 64 << 10;
    std::uint64_t live_bytes = 0;
    return database_->GetIntProperty(rocksdb::DB::Properties::kLiveSstFilesSize, &live_bytes) &&
           live_bytes + least_gain < saved_bytes_ * 3 / 4;
  }

 private:
  static bool is_table_file(const fs::path& file) { return file.extension() == ".sst"; }

  [[nodiscard]] fs::path live_folder() const { return folder_ / storage::layout::live_database; }
  [[nodiscard]] fs::path path_of(std::uint64_t saved) const {
    return folder_ / (std::string(storage::layout::saved_database) + std::to_string(saved));
  }

  /// RocksDB never changes a table file, and may change any other.
  void prepare_live_folder(std::uint64_t saved) const {
    fs::create_directory(folder_);
    posix::sync(options_.state_folder);
    fs::remove_all(live_folder());
    fs::create_directory(live_folder());
    if (saved == 0) return;
    for (const fs::path& file : fs::directory_iterator(path_of(saved))) {
      const fs::path own = live_folder() / file.filename();
      if (is_table_file(file)) {
        fs::create_hard_link(file, own);
      } else {
        fs::copy_file(file, own);
      }
    }
  }

  StoreOptions options_;
  fs::path folder_;
  Listener listener_;
  std::uint64_t last_saved_ = 0;
  std::atomic<std::uint64_t> saved_bytes_{0};
  std::unique_ptr<rocksdb::Env> environment_;
  std::unique_ptr<rocksdb::DB> database_;
};

}  // namespace
}  // namespace bulkhead::rocks

extern "C" [[gnu::visibility("default")]] bulkhead::engine::KeyValueStore*
bulkhead_make_rocksdb_store(const bulkhead::rocks::StoreOptions& options) {
  return new bulkhead::rocks::RocksStore(options);
}

// A topology's dead letters, in an SQLite database in its state folder. This is a stored format.
//
// The worker adds and replays them, and the daemon lists and clears them, each through its own
// connection. The file is made for the first dead letter.
#pragma once

#include <mutex>

#include "daemon/engine/acking/dead_letter_store.hpp"
#include "daemon/storage/database.hpp"

namespace bulkhead::storage {

class DeadLetterFile final : public engine::DeadLetterStore {
 public:
  /// Hides secrets in a text that is about to be stored. It is not applied to a record's values.
  using Conceal = std::function<std::string(std::string)>;

  struct Listed {
    engine::DeadLetter letter;
    bool is_replaying = false;
  };

  explicit DeadLetterFile(const std::filesystem::path& state_folder, Conceal conceal = {});

  void recover(std::uint64_t checkpoint) override;
  void stage(std::uint64_t checkpoint, std::span<const engine::DeadLetter> added,
             std::span<const std::int64_t> removed) override;
  void commit(std::uint64_t checkpoint) override;
  std::uint64_t bytes() override;
  bool has_replays() override;
  std::vector<engine::DeadLetter> take_replays() override;
  void cancel_replay(std::int64_t id) override;

  // For an operator. These see only what is committed.

  static std::filesystem::path file_in(const std::filesystem::path& state_folder) {
    return state_folder / "dead-letters.db";
  }
  std::uint64_t count();
  /// The next few after that id, oldest first.
  std::vector<Listed> list(std::int64_t after);
  /// Both return how many. Only those with values can be replayed.
  std::uint64_t request_replay();
  std::uint64_t clear();

 private:
  /// Null while there is no file, unless it may be created.
  Database* open(bool may_create = false);
  /// The first few that meet the condition, which has one parameter.
  std::vector<Listed> select(std::string_view condition, std::int64_t parameter);
  std::uint64_t number(std::string_view sql);
  void commit_up_to(std::uint64_t checkpoint);

  std::filesystem::path path_;
  Conceal conceal_;
  std::mutex mutex_;
  std::optional<Database> database_;
};

}  // namespace bulkhead::storage

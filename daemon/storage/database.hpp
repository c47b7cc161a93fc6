// SQLite behind RAII. Values are always bound, and every failure throws.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

struct sqlite3;

namespace bulkhead::storage {

class Database {
 public:
  using Row = std::vector<std::string>;

  explicit Database(const std::filesystem::path& file);

  /// Runs one statement, with a parameter for each "?".
  std::vector<Row> query(std::string_view sql,
                         std::initializer_list<std::string_view> parameters = {});
  /// Commits if `body` returns, and rolls back if it throws.
  void transaction(const std::function<void()>& body);

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path file_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
};

}  // namespace bulkhead::storage

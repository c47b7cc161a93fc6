// A pipeline's history in SQLite. All pipelines of a topology share one file.
#pragma once

#include "daemon/scheduler/history.hpp"
#include "daemon/storage/database.hpp"

namespace bulkhead::storage {

class RunLog final : public scheduler::History {
 public:
  using Iteration = scheduler::Iteration;
  /// Is told why a call failed, and returns whether to try it again.
  using Persist = std::function<bool(const std::string& reason)>;

  /// With an empty folder, nothing is kept.
  RunLog(const std::filesystem::path& folder, std::string pipeline, Persist persist = {});

  static std::filesystem::path file_in(const std::filesystem::path& folder) {
    return folder / "runs.db";
  }
  /// The pipeline is gone, so what was running of it has failed.
  void abandon();
  /// Those that have iterations in the file.
  std::vector<std::string> pipelines();

  std::vector<Iteration> iterations(std::int64_t last, std::size_t count) override;
  std::vector<Iteration> running() override;
  void save(const Iteration& iteration, const std::vector<std::string>& tasks) override;
  void prune(std::size_t count) override;
  std::optional<config::WallTime> last_firing() override;
  void save_firing(config::WallTime time) override;

 private:
  std::vector<Iteration> select(const std::string& condition);
  void persistently(const std::function<void()>& body);

  Database database_;
  std::string pipeline_;
  Persist persist_;
};

}  // namespace bulkhead::storage

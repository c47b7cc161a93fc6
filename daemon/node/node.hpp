// What a daemon is, apart from its HTTP: the topologies that it keeps running, and their record.
#pragma once

#include "daemon/logs/topology_log.hpp"
#include "daemon/node/disk.hpp"
#include "daemon/node/reply.hpp"
#include "daemon/node/tap.hpp"
#include "daemon/repository/repository.hpp"
#include "daemon/storage/catalog.hpp"
#include "daemon/supervisor/worker_pool.hpp"

namespace bulkhead::node {

struct NodeOptions {
  std::filesystem::path state_dir;
  std::string repository;  ///< empty for the one in the state folder
  std::vector<std::string> backups;
  config::Limits limits;
  std::filesystem::path secrets_dir;
  std::filesystem::path control_group;  ///< the delegated one, or empty
};

struct Topology {  // NOLINT(bugprone-exception-escape): json's destructor allocates
  std::string version;
  std::string worker;
  supervisor::Status status;
  std::unique_ptr<logs::TopologyLog> log;
  std::list<std::weak_ptr<Tap>> taps;
  std::unique_ptr<supervisor::Job> job;
  /// Set while a submit waits for it to come up, in which time nothing of it is recorded.
  std::function<void()> on_change;
};

struct Killing {
  std::chrono::milliseconds timeout = supervisor::default_stop_timeout;
  bool keep_state = false;  ///< for the next submit of that name
  bool purge = false;       ///< its logs and data go too
  std::string origin;
};

/// Unless a comment says otherwise, it is for the event loop's thread.
class Node {
 public:
  /// Throws if the state folder is another daemon's, or cannot be used.
  Node(supervisor::EventLoop& loop, NodeOptions options);

  /// Starts what was running when the last daemon ended.
  void restore();
  /// Drains every topology, and leaves the record as it is.
  void shut_down(const supervisor::EventLoop::Callback& done);

  [[nodiscard]] nlohmann::json list() const;
  [[nodiscard]] nlohmann::json describe(const std::string& name) const;
  [[nodiscard]] const Topology& find(const std::string& name) const;
  /// Whether more can come to its log.
  [[nodiscard]] bool is_live(const std::string& name) const;
  void kill(const std::string& name, const Killing& killing, const Reply& reply);
  /// For one that is not over. Its state follows once its spouts have been told.
  void set_active(const std::string& name, bool active, const std::string& origin);
  /// Without a level, the topology's own applies again.
  void set_log_level(const std::string& name, std::optional<supervisor::LogLevel> level,
                     const std::string& origin);
  /// The tap is open for as long as the result is held.
  std::shared_ptr<Tap> tap(const std::string& name, const std::string& component, std::size_t rate,
                           std::size_t count);

  // Any thread may use these.
  [[nodiscard]] const config::Limits& limits() const { return options_.limits; }
  [[nodiscard]] std::filesystem::path log_folder(const std::string& name) const;
  [[nodiscard]] std::filesystem::path data_folder(const std::string& name) const;
  /// What its worker keeps: checkpoints, and the history of its pipelines.
  [[nodiscard]] std::filesystem::path state_folder(const std::string& name) const;
  repository::Repository& repository() { return repository_; }
  storage::Catalog& catalog() { return catalog_; }
  supervisor::EventLoop& loop() { return pool_.loop(); }

 private:
  friend class Submission;

  /// Lays the bundle out and checks the definition against it. It runs in the background.
  supervisor::Deployment deploy(const storage::Version& version, bool back_up);
  void restore(const storage::StoredTopology& stored);
  void start(Topology& topology, supervisor::Deployment deployment, supervisor::Job::Retry retry);
  /// Removes the state folder of a topology that is not on record, unless its kill has kept it.
  void discard_state(const std::string& name) const;
  /// Kept state belongs to a topology again.
  void claim_state(const std::string& name) const;
  void record_status(const std::string& name);
  /// Changes what an operator wants, or throws if that cannot be recorded.
  Topology& amend(const std::string& name, const std::function<void(supervisor::Status&)>& change);
  void tend_logs();
  /// Reserves a name for one operation, until the result is dropped. Throws if it is taken.
  [[nodiscard]] std::shared_ptr<void> claim(const std::string& name);

  NodeOptions options_;
  posix::Descriptor lock_;
  storage::Catalog catalog_;
  Reserve reserve_;
  repository::Repository repository_;
  supervisor::WorkerPool pool_;
  std::map<std::string, std::weak_ptr<void>> claims_;
  std::map<std::string, Topology> topologies_;
  bool shutting_down_ = false;
  supervisor::EventLoop::Watch tending_;
};

}  // namespace bulkhead::node

// Decides which worker a job runs in.
#pragma once

#include <set>

#include "daemon/supervisor/worker.hpp"

namespace bulkhead::supervisor {

struct PoolOptions {
  ProcessOptions process;
  /// Whether running jobs are moved to a new worker, to be rid of what a stopped one left behind.
  bool may_evict = true;
  std::filesystem::path control_group;  ///< the delegated one, or empty
};

class WorkerPool {
 public:
  WorkerPool(EventLoop& loop, PoolOptions options);

  [[nodiscard]] EventLoop& loop() const { return loop_; }
  [[nodiscard]] const PoolOptions& options() const { return options_; }

  void enrol(const Job& job) { jobs_.insert(&job); }
  void withdraw(const Job& job) { jobs_.erase(&job); }

  /// Throws if the deployment and the others of its worker need more namespaces than one has,
  /// or differ in their limits.
  void check_room(const Deployment& deployment) const;
  /// Starts the job in a worker. Throws if that cannot be.
  Worker& place(Job& job);
  /// The worker has exited, and is destroyed soon.
  void discard(const Worker& worker);

 private:
  EventLoop& loop_;
  PoolOptions options_;
  std::set<const Job*> jobs_;
  std::list<Worker> workers_;
};

}  // namespace bulkhead::supervisor

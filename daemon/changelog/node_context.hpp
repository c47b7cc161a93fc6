#pragma once

#include <filesystem>
#include <mutex>

#include "daemon/changelog/topics.hpp"
#include "daemon/engine/runtime/engine_host.hpp"

namespace bulkhead::changelog {

/// What all partitions of a topology on one node share.
struct NodeContext {
  /// Null unless state is kept on disk.
  using MakeDiskStore =
      std::function<std::unique_ptr<engine::KeyValueStore>(const std::filesystem::path&)>;

  config::PartitionPlan plan;
  /// For each partition's engine, apart from its stores.
  engine::Options options;
  /// It knows a task by its vertex in the whole graph, and by its partition.
  engine::EngineHost& host;
  std::filesystem::path folder;  ///< for the local copies
  MakeDiskStore make_disk_store;
  std::function<void()> wake_session;

  // These are set before the first partition starts.
  std::unique_ptr<Cluster> cluster;
  Topics topics;

  mutable std::mutex dead_letters_mutex;  ///< held from staging dead letters until their commit
};

}  // namespace bulkhead::changelog

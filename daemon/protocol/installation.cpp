#include "daemon/protocol/installation.hpp"

#include <sys/stat.h>

#include <boost/dll/runtime_symbol_info.hpp>
#include <vector>

namespace bulkhead::protocol {

const Installation& installation() {
  static const Installation found = [] {
    const auto programs = boost::dll::program_location().parent_path();
    const auto parts = programs.parent_path() / BULKHEAD_PRIVATE_DIR;
    return Installation{programs / "bulkhead-worker",
                        parts / "libbulkhead-runtime.so",
                        {parts / "libbulkhead-builtins.so", parts / "libbulkhead-json.so",
                         parts / "libbulkhead-kafka.so", parts / "libbulkhead-postgres.so",
                         parts / "libbulkhead-http.so"},
                        parts / "bulkhead-keeper",
                        programs.parent_path() / "share/bulkhead",
                        parts / "bulkhead-state",
                        parts / "libbulkhead-rocksdb.so",
                        parts / "bulkhead-sandbox",
                        parts / "libbulkhead-kafka-clients.so",
                        parts / "libbulkhead-symbolizer.so"};
  }();
  return found;
}

std::string_view release() { return BULKHEAD_VERSION; }

void require_same_installation() {
  const auto stamps = [] {
    const Installation& parts = installation();
    std::vector<std::tuple<ino_t, off_t, time_t, long>> all;
    std::vector files = parts.builtins;
    files.insert(files.end(), {parts.worker, parts.runtime, parts.keeper, parts.rocksdb,
                               parts.sandbox, parts.kafka_clients});
    for (const auto& file : files) {
      struct stat found{};
      stat(file.c_str(), &found);
      all.emplace_back(found.st_ino, found.st_size, found.st_mtim.tv_sec, found.st_mtim.tv_nsec);
    }
    return all;
  };
  static const auto first = stamps();
  if (stamps() == first) return;
  throw Superseded(
      "Bulkhead's files have been replaced, and no worker starts until the daemon is restarted");
}

}  // namespace bulkhead::protocol

// State that is larger than memory.
#include <sys/resource.h>

#include <csignal>
#include <thread>

#include "tests/support/catch.hpp"
#include "tests/support/daemon.hpp"

namespace bulkhead::test {
namespace {

/// A topology "t" that keeps 4 KiB for each key, and checks them at each lap and at its end.
class Hoarding : public Daemon {
 public:
  Hoarding(std::int64_t keys, int laps, const std::string& more, const std::string& config = {})
      : keys_(keys) {
    submit(folder_.write("t.yaml",
                         fmt::format(R"(
name: t
guarantee: exactly-once
{}
config: {{keys: {}, laps: {}, bytes: 4096, topology.restart.delay.secs: 1ms, {}}}
bundle: {{libraries: ["{}"]}}
spouts: [{{id: laps}}]
bolts: [{{id: hoard}}, {{id: out, className: file-sink, config: {{path: out}}}}]
streams:
  - {{from: laps, to: hoard, grouping: {{type: FIELDS, args: [key]}}}}
  - {{from: hoard, to: out}}
)",
                                     more, keys, laps, config, plugin("libsaved.so").string())));
  }

  [[nodiscard]] pid_t worker_after(pid_t earlier) const {
    return await("t", [&](const json& now) {
      return now["state"] == "active" && now["pid"] != earlier;
    })["pid"];
  }

  void await_keys(std::int64_t count) const {
    await("t", [&](const json& now) { return now["components"][1]["stateKeys"] >= count; });
  }

  void check_exact_end(int restarts) const {
    REQUIRE(call({"wait", "t"}).status == 0);
    INFO(log("t"));
    CHECK(status("t")["restarts"] == restarts);
    CHECK(read_file(state() / "data/t/out") == fmt::format("{}\t0\n", keys_));
  }

  /// Of the saved databases.
  [[nodiscard]] std::uint64_t bytes_on_disk() const {
    std::uint64_t bytes = 0;
    std::error_code gone;
    for (fs::recursive_directory_iterator file(state() / "topologies/t/rocksdb", gone);
         file != fs::recursive_directory_iterator(); file.increment(gone)) {
      const std::uintmax_t size = file->file_size(gone);
      bytes += gone ? 0 : size;
    }
    return bytes;
  }

 private:
  Folder folder_;
  std::int64_t keys_;
};

const std::string on_disk = "state: {backend: disk}\n";

/// RocksDB compacts on the threads of its low priority.
bool is_compacting(pid_t worker) {
  for (const fs::path& thread : fs::directory_iterator(fmt::format("/proc/{}/task", worker))) {
    if (count_of("(rocksdb:low) R", read_file(thread / "stat")) > 0) return true;
  }
  return false;
}

void survive_kills_on_disk(std::int64_t limit_in_mebibytes, int laps, int kills) {
  const std::int64_t keys = 10 * limit_in_mebibytes * 256;
  const Hoarding daemon(keys, laps,
                        on_disk + fmt::format("limits: {{memory: {}MiB}}", limit_in_mebibytes));
  pid_t worker = 0;
  for (int i = 1; i <= kills; ++i) {
    worker = daemon.worker_after(worker);
    daemon.await_keys(keys * i / (kills + 1));
    if (i % 2 == 1) REQUIRE(eventually([&] { return is_compacting(worker); }));
    kill(worker, SIGKILL);
  }
  daemon.check_exact_end(kills);
}

TEST_CASE("state of ten times the memory limit recovers exactly, also from a compaction") {
  survive_kills_on_disk(48, 1, 3);
}

TEST_CASE("state of ten times the memory limit recovers exactly, over laps", "[.soak]") {
  survive_kills_on_disk(128, 3, 9);
}

TEST_CASE("state on disk waits for room with a clear status, and then goes on") {
  constexpr std::int64_t keys = 20'000;
  const Hoarding daemon(keys, 2, "state: {backend: disk, memory: 16MiB}");
  const pid_t worker = daemon.worker_after(0);
  rlimit limit{256 << 10, RLIM_INFINITY};
  prlimit(worker, RLIMIT_FSIZE, &limit, nullptr);
  const json stalled =
      daemon.await("t", [](const json& now) { return now["trouble"].is_string(); });
  CHECK_THAT(stalled["trouble"],
             has("waiting until state can be written to disk") && has("File too large"));
  CHECK_THAT(daemon.call({"state", "t", "hoard", "--timeout", "100ms"}).err,
             has("has taken no checkpoint within 0.1 s: waiting until"));
  limit.rlim_cur = RLIM_INFINITY;
  prlimit(worker, RLIMIT_FSIZE, &limit, nullptr);
  daemon.check_exact_end(0);
}

TEST_CASE("a time to live frees the disk, also when no more input comes") {
  constexpr std::int64_t keys = 5000;
  const Hoarding daemon(keys, 1, on_disk,
                        "ttl: 3s, stay: true, topology.checkpoint.interval.secs: 100ms");
  REQUIRE(eventually([&] { return daemon.bytes_on_disk() > keys * 4096 / 2; }));
  daemon.await("t", [](const json& now) { return now["components"][1]["stateKeys"] == 0; });
  CHECK(eventually([&] { return daemon.bytes_on_disk() < keys * 4096 / 20; }));
}

TEST_CASE("state on disk that has gone is a lost checkpoint") {
  const Hoarding daemon(100, 1, on_disk);
  daemon.check_exact_end(0);
  fs::remove_all(daemon.state() / "topologies/t/rocksdb");
  CHECK_THAT(daemon.call({"restart", "t"}).err, has("the state on disk") && has("--accept-loss"));
  fs::remove(daemon.state() / "data/t/out");
  daemon.ask({"restart", "t", "--accept-loss"});
  daemon.check_exact_end(0);
}

TEST_CASE("state in memory warns before it reaches the limit, and names the way out") {
  const Hoarding daemon(11'000, 1, "limits: {memory: 72MiB}", "stay: true");
  daemon.await_log("t", "state is nearing the worker's limits.memory");
  CHECK_THAT(daemon.log("t"), has("\"hoard\" has the most state; set `state: {backend: disk}`"));
  CHECK(daemon.status("t")["restarts"] == 0);
}

}  // namespace
}  // namespace bulkhead::test

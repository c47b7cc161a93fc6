// Many topologies, and many clients.
#include <sys/socket.h>

#include <list>
#include <random>

#include "isolation/posix/descriptor.hpp"
#include "tests/system/watching.hpp"

namespace bulkhead::test {
namespace {

long descriptors_of(pid_t pid) {
  return std::distance(fs::directory_iterator(fmt::format("/proc/{}/fd", pid)), {});
}

posix::Descriptor connect_and_send(const Daemon& daemon, const std::string& bytes) {
  posix::Descriptor connection = daemon.connect();
  send(connection.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  return connection;
}

TEST_CASE("40 topologies run at once, and 200 submits and kills leave nothing behind") {
  const Daemon daemon;
  const Folder folder;
  const fs::path yaml = write_watched(folder, 1, {"id: costly"});
  for (int i = 0; i < 40; ++i) daemon.submit(yaml, {"--name", fmt::format("t{}", i)});
  const auto come_and_go = [&](int from, int end) {
    for (int i = from; i < end; ++i) {
      daemon.submit(yaml, {"--name", fmt::format("u{}", i)});
      daemon.ask({"kill", fmt::format("u{}", i)});
    }
  };
  come_and_go(0, 20);
  const long descriptors = descriptors_of(daemon.pid());
  const long threads = process_figure(daemon.pid(), "Threads");
  const long kib = process_figure(daemon.pid(), "VmRSS");
  come_and_go(20, 200);
  CHECK(eventually([&] { return descriptors_of(daemon.pid()) <= descriptors; }));
  CHECK(process_figure(daemon.pid(), "Threads") == threads);
  CHECK(process_figure(daemon.pid(), "VmRSS") < kib + 4096);

  const json all = daemon.ask({"list"});
  CHECK(all.size() == 40);
  for (const json& status : all)
    CHECK((status["state"] == "active" && status["components"][1]["executed"] == 1));
}

TEST_CASE("idle connections, a follower that never reads, and garbage hold nobody up") {
  const Daemon daemon({"--limit", "log-rate=1GiB"});
  const Folder folder;
  daemon.submit(folder.write(
      "t.yaml",
      chain("t", {"libnumbers.so", "libobserved.so"},
            {"id: numbers, config: {stay: true, gate: " + (folder / "gate").string() + "}",
             "id: flood, config: {lines: 20000}"})));
  const long kib = process_figure(daemon.pid(), "VmHWM");

  std::vector<posix::Descriptor> held;
  held.reserve(601);
  for (int i = 0; i < 500; ++i) held.push_back(connect_and_send(daemon, ""));
  held.push_back(connect_and_send(
      daemon,
      fmt::format(
          "GET /v1/topologies/t/logs?follow=true HTTP/1.1\r\nAuthorization: Bearer {}\r\n\r\n",
          daemon.token())));
  std::list<Process> followers;
  for (int i = 0; i < 49; ++i) {
    followers.emplace_back(Strings{"curl", "-sSN", "--noproxy", "*", "-H",
                                   "Authorization: Bearer " + daemon.token(), "-o", "/dev/null",
                                   "-w", "%{size_download}",
                                   daemon.host() + "/v1/topologies/t/logs?follow=true"});
  }
  std::mt19937 random(8);
  for (int i = 0; i < 100; ++i) {
    std::string garbage(random() % 100'000, '\0');
    std::ranges::generate(garbage, std::ref(random));
    held.push_back(
        connect_and_send(daemon, (i % 2 == 0 ? "POST /v1/topologies HTTP/1.1\r\n" : "") + garbage));
  }

  folder.write("gate", "");
  CHECK(daemon.ask({"list"}).size() == 1);
  daemon.await("t", [](const json& now) {
    return !now["components"].empty() && now["components"][0]["acked"] == 1;
  });
  daemon.ask({"kill", "t"});
  const std::size_t logged = daemon.log("t").size();
  CHECK(logged > 20'000'000);
  for (Process& follower : followers) CHECK(follower.wait().out == std::to_string(logged));
  CHECK(process_figure(daemon.pid(), "VmHWM") < kib + 32'768);
}

TEST_CASE("silent clients beyond the limit give way, and lock nobody out") {
  const Daemon daemon({"--limit", "connections=20"});
  const long descriptors = descriptors_of(daemon.pid());
  const std::string said = GENERATE("", "GET /v1/top", "GET /healthz HTTP/1.1\r\n\r\n",
                                    "GET /v1/topologies HTTP/1.1\r\n\r\n");
  std::list<posix::Descriptor> silent;
  for (int i = 0; i < 200; ++i) silent.push_back(connect_and_send(daemon, said));
  CHECK(daemon.ask({"list"}).empty());
  CHECK(descriptors_of(daemon.pid()) <= descriptors + 25);
}

}  // namespace
}  // namespace bulkhead::test

// Workers that freeze, send nonsense or leave children behind, and a daemon that goes on.
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <csignal>

#include "daemon/supervisor/liveness.hpp"
#include "tests/support/mutation.hpp"
#include "tests/system/watching.hpp"

namespace bulkhead::test {
namespace {

/// For each line of the file "orders", its bolt writes the file "message" to the descriptor that
/// the line names.
fs::path write_stray(const Folder& folder) {
  return folder.write(
      "stray.yaml", chain("stray", {"libprobes.so"},
                          {"id: file-lines, config: {follow: true, path: '" +
                               folder.write("orders", "").string() + "'}",
                           "id: stray, config: {message: '" + (folder / "message").string() + "'}"},
                          "config: {topology.restart.delay.secs: 1ms}"));
}

/// Returns once the bolt has written the message, or its worker has ended.
void send_as_worker(const Daemon& daemon, const Folder& folder, int descriptor,
                    const std::string& message) {
  const int worker = daemon.submit(write_stray(folder), {"--replace", "--fresh"})["pid"];
  folder.write("message", message);
  folder.write("orders", fmt::format("{}\n", descriptor));
  REQUIRE(eventually([&] { return !is_alive(worker) || !fs::exists(folder / "message"); }));
}

TEST_CASE("a malformed or oversized message ends its worker, and the status says why") {
  const Daemon daemon;
  const Folder folder;
  const auto [descriptor, message, complaint] = GENERATE(table<int, std::string, std::string>({
      {protocol::side_descriptor, R"({"kind":"stuck","component":7})", "\"component\""},
      {protocol::side_descriptor, "hello", "not JSON"},
      {protocol::control_descriptor, "hello\n", "not JSON"},
      {protocol::control_descriptor, std::string(protocol::longest_event + 1, 'x'), "(it is "},
      {protocol::control_descriptor, encode(protocol::Event{"stray", protocol::event::Released{}}),
       "out of order"},
  }));
  send_as_worker(daemon, folder, descriptor, message);
  const json after = daemon.await(
      "stray", [](const json& now) { return now["restarts"] == 1 && now["state"] == "active"; });
  CHECK_THAT(after["crash"]["summary"], has("malformed message") && has(complaint));
}

TEST_CASE("mutated messages from one worker harm neither the daemon nor another topology") {
  const Daemon daemon;
  const Folder folder;
  const json bystander = daemon.submit(write_watched(folder, 1, {"id: costly"}));
  std::mt19937 random(4);
  std::vector<protocol::Event> samples = sample_events("stray");
  samples.push_back({"t", protocol::event::Ended{}});
  const std::string fault =
      write_json(protocol::Fault{.topology = "stray", .frames = {{"x"}}}).dump();
  for (int round = 0; round < 60; ++round) {
    const bool is_fault = round % 4 == 0;
    std::string message = is_fault ? fault : encode(samples[random() % samples.size()]);
    if (random() % 4 != 0) message = mutate(message, random) + '\n';
    CAPTURE(round, message);
    send_as_worker(daemon, folder,
                   is_fault ? protocol::side_descriptor : protocol::control_descriptor, message);
    REQUIRE(daemon.http("GET", "/metrics").first == 200);
    REQUIRE(daemon.call({"status", "stray"}).status == 0);
    daemon.ask({"kill", "stray", "--timeout", "0.1"});
  }
  const json after = daemon.status("t");
  CHECK((after["pid"] == bystander["pid"] && after["state"] == "active"));
}

TEST_CASE("a frozen worker shows in the status and is restarted, and an idle one is left alone") {
  const Daemon daemon;
  const Folder folder;
  const fs::path yaml = write_watched(folder, 1, {"id: costly"});
  const json idle = daemon.submit(yaml, {"--name", "idle"});
  const int worker = daemon.submit(yaml)["pid"];
  kill(worker, SIGSTOP);
  daemon.await("t",
               [](const json& now) { return now["trouble"] == "its worker does not respond"; });
  const json after = daemon.await(
      "t", [](const json& now) { return now["restarts"] == 1 && now["state"] == "active"; });
  CHECK_THAT(after["crash"]["summary"], has("did not respond for 15 s"));
  CHECK((after["trouble"].is_null() && !is_alive(worker)));
  CHECK(daemon.status("idle")["pid"] == idle["pid"]);
}

TEST_CASE("a process that a debugger has stopped is told from one that is frozen") {
  const Process sleeper({"sleep", "600"});
  sleeper.signal(SIGSTOP);
  REQUIRE(waitpid(sleeper.pid(), nullptr, WUNTRACED) == sleeper.pid());
  CHECK_FALSE(supervisor::is_being_examined(sleeper.pid()));
  REQUIRE(ptrace(PTRACE_SEIZE, sleeper.pid(), nullptr, nullptr) == 0);
  REQUIRE(waitpid(sleeper.pid(), nullptr, 0) == sleeper.pid());
  CHECK(supervisor::is_being_examined(sleeper.pid()));
}

TEST_CASE("a child that a plugin forks and leaves running holds up no restart") {
  Daemon daemon;
  const Folder folder;
  const std::string alive = folder.write("alive", "");
  const int worker = daemon.submit(
      folder.write("t.yaml", chain("t", {"libnumbers.so", "libprobes.so"},
                                   {"id: numbers, config: {stay: true}",
                                    "id: misbehave, config: {does: fork, while: '" + alive + "'}",
                                    "id: file-sink, config: {path: out}"})))["pid"];
  daemon.await_log("t", "has forked");
  kill(worker, SIGKILL);
  daemon.await_log("t", "has forked", 2);
  CHECK(daemon.ask({"restart", "t"})["state"] == "active");
  daemon.restart(SIGKILL);
  daemon.await("t", [](const json& now) { return now["state"] == "active"; });
  CHECK_THAT(daemon.log("t"), !has("locked"));
}

}  // namespace
}  // namespace bulkhead::test

// Only what the node lacks travels, and only whole files count.
#include <unistd.h>

#include <csignal>

#include "daemon/bundle/manifest.hpp"
#include "isolation/posix/descriptor.hpp"
#include "tests/support/catch.hpp"
#include "tests/system/attaching.hpp"

namespace bulkhead::test {
namespace {

/// The files "first" and "second" of a project, announced to the daemon.
struct Announced {
  Announced(const Daemon& daemon, const Folder& project) {
    bundle::Manifest manifest;
    for (const std::string name : {"first", "second"}) {
      const std::string content(1000, name[0]);
      manifest.files.push_back(
          {name, content.size(), false, bundle::digest_of(project.write("data/" + name, content))});
      stream += manifest.files.back().digest + '\n' + content;
    }
    const json answer = json::parse(
        daemon.http("POST", "/v1/uploads", json{{"manifest", encode(manifest)}}.dump()).second);
    target = "/v1/uploads/" + answer.at("id").get<std::string>();
  }

  std::string target;
  std::string stream;
};

TEST_CASE("after a connection drops mid-upload, only the unfinished file is sent again") {
  const Daemon daemon;
  const Folder project;
  const Announced upload(daemon, project);
  posix::write_all(daemon.connect(),
                   "PUT " + upload.target + " HTTP/1.1\r\nAuthorization: Bearer " + daemon.token() +
                       "\r\nContent-Length: " + std::to_string(upload.stream.size()) + "\r\n\r\n" +
                       upload.stream.substr(0, upload.stream.size() - 500),
                   "to the daemon");
  const std::string first = "sha256/" + upload.stream.substr(0, 64);
  CHECK(eventually([&] { return files_below(daemon.state() / "repository") == Strings{first}; }));
  // The upload is still open, so gc must leave its file alone.
  CHECK(daemon.ask({"repo", "gc"})["removedFiles"] == 0);
  CHECK(daemon.submit(write_attaching(project))["uploadedBytes"] == 1000);
  CHECK(daemon.ask({"repo", "verify"})["damaged"].empty());
}

TEST_CASE(
    "a file with the wrong digest is refused with both digests, and those before it are kept") {
  const Daemon daemon;
  const Folder project;
  Announced upload(daemon, project);
  upload.stream.back() = 'X';
  const auto [status, body] = daemon.http("PUT", upload.target, upload.stream);
  CHECK(status == 400);
  CHECK_THAT(body, has("should have SHA-256 " + bundle::digest_of(project / "data/second")) &&
                       has(bundle::digest_of(project.write(
                           "sent", upload.stream.substr(upload.stream.size() - 1000)))));
  CHECK(daemon.ask({"repo", "list"})["files"].size() == 1);
  CHECK_THAT(daemon.http("PUT", upload.target, std::string(64, '0') + "\n").second,
             has("not in its manifest"));
  CHECK_THAT(daemon.http("PUT", upload.target, upload.stream.substr(0, 100)).second,
             has("in the middle of a file"));
}

TEST_CASE("a 200 MB dependency is sent and stored once, whatever else changes") {
  const Daemon daemon;
  const Folder project;
  // Bytes after an ELF file's last section change its digest and nothing else.
  const fs::path dependency = project.copy(plugin("a/liba.so"), "liba.so");
  fs::resize_file(dependency, 200'000'000);
  const fs::path own = project.copy(plugin("libchain-user.so"), "libchain-user.so");
  const fs::path yaml = project.write(
      "t.yaml", chain("t", {"libnumbers.so", own, dependency},
                      {"id: numbers, config: {stay: true}", "id: chain-user", "id: log"}));
  CHECK(daemon.submit(yaml)["uploadedBytes"] > 200'000'000);
  CHECK(daemon.submit(yaml, {"--replace"})["uploadedBytes"] == 0);

  fs::resize_file(own, fs::file_size(own) + 1);
  const json rebuilt = daemon.submit(yaml, {"--replace"});
  CHECK((rebuilt["changed"] == true && rebuilt["uploadedFiles"] == 1 &&
         rebuilt["uploadedBytes"] == fs::file_size(own)));

  CHECK(daemon.submit(yaml, {"--name", "second"})["uploadedBytes"] == 0);
  daemon.await_log("second", "{\"answer\":\"a b\"}");
  // du counts a file once, however many links it has.
  CHECK(std::stoll(run_checked({"du", "-sb", daemon.state()})) < 210'000'000);
}

TEST_CASE("a 1 GiB file streams through client and daemon, which answers meanwhile") {
  const Daemon daemon;
  const Folder project;
  project.fill("data/large", 1 << 30);
  Process submit(command({"submit", write_attaching(project), "--json"}), daemon.launch());
  const auto arriving = [&] {
    return !files_below(daemon.state() / "repository/incoming").empty();
  };
  REQUIRE(eventually([&] { return arriving() || submit.has_ended(); }, std::chrono::seconds(240)));
  // With the client stopped the upload cannot end, so `list` is answered in the midst of it.
  submit.signal(SIGSTOP);
  CHECK(daemon.ask({"list"}).empty());
  CHECK(arriving());
  submit.signal(SIGCONT);
  const Result result = submit.wait();
  CHECK(json::parse(result.out)["uploadedBytes"] == 1 << 30);
  CHECK(result.peak_kib < 64 << 10);
  CHECK(process_figure(daemon.pid(), "VmHWM") < 64 << 10);
}

TEST_CASE("10,000 small files take a handful of requests and syncs") {
  const Folder project;
  for (int i = 0; i < 10'000; ++i)
    project.write("data/" + std::to_string(i % 100) + '/' + std::to_string(i), std::to_string(i));
  const Daemon daemon({}, {"strace", "-D", "-f", "--seccomp-bpf", "-e",
                           "trace=fsync,fdatasync,syncfs,accept,accept4", "-o", project / "calls"});
  CHECK(daemon.submit(write_attaching(project))["uploadedFiles"] == 10'000);
  CHECK(files_below(daemon.state() / "bundles").size() == 10'000);
  const std::string calls = read_file(project / "calls");
  CHECK(count_of("syncfs(", calls) == 1);
  CHECK(count_of("sync(", calls) < 30);
  CHECK(count_of("accept", calls) < 30);
}

TEST_CASE("a terminal gets a progress bar, and a pipe does not") {
  const Folder project;
  project.fill("data/file", 1 << 20);
  const fs::path yaml = write_attaching(project);
  CHECK(Daemon().call({"submit", yaml}).err.empty());
  const Daemon daemon;
  Launch launch = daemon.launch();
  launch.environment.insert(launch.environment.end(),
                            {"PROGRAM=" + command({})[0], "YAML=" + yaml.string()});
  CHECK_THAT(run_checked({"script", "-qec", R"("$PROGRAM" submit "$YAML")", "/dev/null"}, launch),
             has("##] 100% of 1.0 MiB"));
}

TEST_CASE("connections past the limit are refused by its name") {
  const Daemon daemon({"--limit", "connections=2"});
  {
    const std::array uploading{daemon.connect(), daemon.connect()};
    for (const posix::Descriptor& connection : uploading) {
      posix::write_all(connection,
                       "POST /v1/uploads HTTP/1.1\r\nContent-Length: 9\r\nExpect: 100-continue\r\n"
                       "Authorization: Bearer " +
                           daemon.token() + "\r\n\r\n",
                       "a request");
      std::string answer(100, '\0');
      posix::read_some(connection, answer, "an answer");
      REQUIRE(answer.starts_with("HTTP/1.1 100 Continue\r\n\r\n"));
    }
    CHECK_THAT(daemon.call({"list"}).err, has("over the limit connections=2"));
  }
  CHECK(eventually([&] { return daemon.call({"list"}).status == 0; }));
}

}  // namespace
}  // namespace bulkhead::test

// The repository in S3, against a server that fails on demand; see faulty_s3.py.
#include <csignal>
#include <fstream>

#include "tests/support/catch.hpp"
#include "tests/system/attaching.hpp"

namespace bulkhead::test {
namespace {

class FaultyS3 {
 public:
  explicit FaultyS3(const json& faults = json::object())
      : process_({"python3", source_dir() / "tests/peers/faulty_s3.py",
                  folder_.write("plan", json{{"faults", faults}}.dump())}) {
    process_.await_err(" is the port");
    log_in("credentials", "open-sesame");
  }

  void plan(const json& plan) const { folder_.write("plan", plan.dump()); }
  void write(const std::string& file, const std::string& text) const { folder_.write(file, text); }
  void log_in(const std::string& file, const std::string& secret,
              const std::string& token = {}) const {
    write(file, fmt::format("[default]\naws_access_key_id = node\naws_secret_access_key = {}\n"
                            "aws_session_token = {}\n",
                            secret, token));
  }

  /// A daemon whose repository is here.
  [[nodiscard]] Daemon node() const {
    return Daemon({"--repository", "s3://bundles/a"},
                  {"env", "no_proxy=*",
                   fmt::format("AWS_ENDPOINT_URL=http://127.0.0.1:{}", std::stoi(process_.err())),
                   "AWS_SHARED_CREDENTIALS_FILE=" + (folder_ / "credentials").string()});
  }

  [[nodiscard]] long requests(const std::string& name) const {
    return std::ranges::count(lines_of(process_.out()), name);
  }

 private:
  Folder folder_;
  Process process_;
};

/// A project with a file of five parts, which all differ.
fs::path write_five_parts(const Folder& project) {
  const std::uint64_t size = (64 << 20) + 1000;
  std::fstream file(project.fill("data", size));
  for (std::uint64_t offset = 0; offset < size; offset += 1 << 20)
    file.seekp(static_cast<std::streamoff>(offset)) << offset;
  return write_attaching(project);
}

/// A project with so many files that they are looked for in a listing, of four pages.
fs::path write_four_pages(const Folder& project) {
  for (int i = 0; i < 100; ++i) project.write(fmt::format("data/{}", i), std::to_string(i));
  return write_attaching(project);
}

TEST_CASE("a listing of S3 is followed through continuation tokens with any character") {
  const FaultyS3 s3(json{{"next page", Strings{"", "503 SlowDown", "cut"}}});
  const Folder project;
  const fs::path yaml = write_four_pages(project);
  CHECK(s3.node().submit(yaml)["uploadedFiles"] == 100);
  CHECK(s3.node().submit(yaml)["uploadedFiles"] == 0);
  CHECK(s3.requests("put") == 100);
  CHECK(s3.requests("next page") >= 5);
}

TEST_CASE("a daemon that stops aborts its upload to S3, and does not wait for it") {
  const FaultyS3 s3(json{{"part 2", Strings(8, "hang")}});
  const Folder project;
  Daemon daemon = s3.node();
  Process submit(command({"submit", write_five_parts(project)}), daemon.launch());
  REQUIRE(eventually([&] { return s3.requests("part 2") == 1; }));
  daemon.stop(SIGTERM);
  CHECK(s3.requests("part 2") == 1);
  CHECK(s3.requests("abort") == 1);
  CHECK(submit.wait().status == 1);
}

TEST_CASE("a listing of S3 that breaks off or runs in a circle is an error") {
  const FaultyS3 s3;
  const Folder project;
  const fs::path yaml = write_four_pages(project);
  const Daemon daemon = s3.node();
  daemon.submit(yaml);
  for (const auto& [fault, error] : {std::pair{"no-token", "without a continuation token"},
                                     std::pair{"loop", "a continuation token came twice"}}) {
    s3.plan({{"faults", {{"next page", Strings(100, fault)}}}});
    CHECK_THAT(daemon.call({"submit", yaml, "--name", "u"}).err, has(error));
  }
}

TEST_CASE("only the part that failed is sent to S3 again, and a failure behind a 200 is seen") {
  const FaultyS3 s3(json{{"part 2", Strings{"500 InternalError", "400 RequestTimeout"}},
                         {"complete", Strings{"200 InternalError"}}});
  const Folder project;
  const fs::path yaml = write_five_parts(project);
  s3.node().submit(yaml);
  CHECK(s3.requests("create") == 1);
  CHECK(s3.requests("part 1") == 1);
  CHECK(s3.requests("part 2") == 3);
  CHECK(s3.requests("part 5") == 1);
  CHECK(s3.requests("complete") == 2);
  CHECK(s3.requests("abort") == 0);
  CHECK(s3.node().submit(yaml)["uploadedFiles"] == 0);
}

TEST_CASE("an upload to S3 counts as complete if only the last answer was lost") {
  const FaultyS3 s3(json{{"complete", Strings{"cut"}}});
  const Folder project;
  s3.node().submit(write_five_parts(project));
  CHECK(s3.requests("complete") == 2);
  CHECK(s3.requests("abort") == 0);
}

TEST_CASE("an upload to S3 that fails is aborted, and the log says so if it cannot be") {
  const FaultyS3 s3(json{{"part 3", Strings{"403 AccessDenied"}},
                         {"complete", Strings{"404 NoSuchUpload"}},
                         {"abort", Strings{"", "403 AccessDenied"}}});
  const Folder project;
  const fs::path yaml = write_five_parts(project);
  const Daemon daemon = s3.node();
  CHECK_THAT(daemon.call({"submit", yaml}).err, has("403 AccessDenied"));
  CHECK(s3.requests("part 4") == 0);
  CHECK(s3.requests("abort") == 1);
  CHECK_THAT(daemon.call({"submit", yaml}).err, has("404 NoSuchUpload"));
  CHECK(s3.requests("abort") == 2);
  CHECK(eventually([&] { return count_of("its parts stay in S3", daemon.said()) == 1; }));
  daemon.submit(yaml);
}

TEST_CASE("a download from S3 that is cut goes on where it was") {
  const Folder project;
  project.fill("data", 1024);
  const fs::path yaml = write_attaching(project);
  // More cuts than a request has attempts.
  json faults{{"get", Strings{"cut"}}};
  for (const int start : {512, 768, 896, 960, 992})
    faults[fmt::format("get from {}", start)] = Strings{"cut"};
  const std::string last = GENERATE("", "whole");
  faults["get from 1008"] = Strings{last};
  const FaultyS3 s3(faults);
  s3.node().submit(yaml);
  CHECK(s3.node().submit(yaml)["uploadedFiles"] == 0);
  CHECK(s3.requests("get") == 1);
  CHECK(s3.requests("get from 1008") == 1);
}

TEST_CASE("credentials for S3 are rotated under a running daemon, and never shown") {
  const FaultyS3 s3;
  const Folder project;
  project.write("data", "sound");
  const fs::path yaml = write_attaching(project);
  s3.plan({{"secrets", Strings{"first-secret"}}, {"token", "first+token=="}});
  s3.log_in("credentials", "first-secret", "first+token==");
  const Daemon daemon = s3.node();
  daemon.submit(yaml);

  s3.plan({{"secrets", Strings{"first-secret"}}, {"token", "second+token=="}});
  const std::string refusal = daemon.call({"submit", yaml, "--name", "u"}).err;
  CHECK_THAT(refusal, has("400 InvalidToken") && has("from the profile \"default\" of /"));
  s3.plan({{"secrets", Strings{"second-secret"}}, {"token", "second+token=="}});
  s3.log_in("credentials", "second-secret", "second+token==");
  daemon.submit(yaml, {"--name", "u"});

  s3.write("credentials", "[default]\naws_access_key_id = node\nsecond-secret");
  daemon.submit(yaml, {"--name", "v"});
  const std::string warning = "keeping the last credentials for S3";
  REQUIRE(eventually([&] { return count_of(warning, daemon.said()) > 0; }));
  CHECK(count_of(warning, daemon.said()) == 1);
  CHECK_THAT(refusal + daemon.said(), !has("-secret") && !has("+token"));
}

TEST_CASE("a request to S3 is repeated if its credentials were rotated meanwhile") {
  const FaultyS3 s3;
  const Folder project;
  project.write("data", "sound");
  s3.plan({{"faults", {{"put", Strings{"rotate"}}}}, {"secrets", Strings{"open-sesame", "new"}}});
  s3.log_in("next", "new");
  s3.node().submit(write_attaching(project));
  CHECK(s3.requests("put") == 2);
}

TEST_CASE("a daemon starts while S3 is silent or in another region, and says so") {
  const FaultyS3 s3(json{{"list", Strings{"hang", "301 PermanentRedirect"}}});
  CHECK_THAT(s3.node().said(), has("s3://bundles/a is unreachable") && has("timed out"));
  CHECK_THAT(s3.node().said(), has("cannot be used") && has("the bucket is in eu-north-1"));
  CHECK_THAT(s3.node().said(), !has("s3://"));
}

}  // namespace
}  // namespace bulkhead::test

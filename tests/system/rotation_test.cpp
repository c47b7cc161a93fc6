// file-lines through each way in which a log is rotated, whether or not it is running then.
#include <map>
#include <thread>

#include "tests/system/copying.hpp"

namespace bulkhead::test {
namespace {

using Change = std::function<void(Copying&)>;

void copy_and_truncate(const Copying& job, const std::string& copy) {
  fs::copy_file(job / "in/app.log", job / copy);
  fs::resize_file(job / "in/app.log", 0);
}

/// None of them loses a line.
const std::map<std::string, Change>& rotations() {
  static const std::map<std::string, Change> all{
      {"rename", [](Copying& job) { job.rename("in/app.log", "in/app.log.1"); }},
      {"rename with a date",
       [](Copying& job) { job.rename("in/app.log", "in/app-2030-01-31.log"); }},
      {"rename and compress",
       [](Copying& job) {
         job.rename("in/app.log", "in/app.log.1");
         job.compress("in/app.log.1");
       }},
      {"copytruncate", [](Copying& job) { copy_and_truncate(job, "in/app.log.1"); }},
      {"copytruncate and compress",
       [](Copying& job) {
         copy_and_truncate(job, "in/app.log-20300131");
         job.compress("in/app.log-20300131");
       }},
      {"replacement by a copy",
       [](Copying& job) {
         fs::copy_file(job / "in/app.log", job / "in/.next");
         job.rename("in/.next", "in/app.log");
       }},
      {"replacement that keeps a backup",
       [](Copying& job) {
         fs::copy_file(job / "in/app.log", job / "in/.next");
         job.rename("in/app.log", "in/app.log~");
         job.rename("in/.next", "in/app.log");
       }},
      {"three rotations",
       [](Copying& job) {
         for (int i = 0; i < 3; ++i) {
           shift_rotated_logs(job, 3);
           if (i > 0) job.compress("in/app.log.2");
           job.rename("in/app.log", "in/app.log.1");
           job.log("in/app.log", 7);
         }
       }},
      {"three copytruncates", [](Copying& job) {
         for (int i = 0; i < 3; ++i) {
           shift_rotated_logs(job, 3);
           copy_and_truncate(job, "in/app.log.1");
           job.log("in/app.log", 7);
         }
       }}};
  return all;
}

Strings rotation_names() {
  Strings names;
  for (const auto& [name, change] : rotations()) names.push_back(name);
  return names;
}

/// Reads a log, has it changed, and reads on. Returns what the last run has said.
std::string read_across(Copying& job, const std::string& when, const Change& change) {
  if (when == "between batch runs") {
    REQUIRE(job.batch().status == 0);
    change(job);
    const Result result = job.batch();
    INFO(result.err);
    REQUIRE(result.status == 0);
    job.require_each_line_once();
    return result.err;
  }
  job.start();
  job.require_each_line_once();
  if (when != "while it runs") job.stop(when == "after a kill" ? SIGKILL : SIGINT);
  change(job);
  if (!job.is_running()) job.start();
  job.require_each_line_once();
  std::string said = job.stop();
  // What a scan would still add shows now.
  said += job.batch().err;
  job.require_each_line_once();
  return said;
}

TEST_CASE("a rotation loses and repeats no line, and draws no warning") {
  const std::string rotation = GENERATE(from_range(rotation_names()));
  const std::string when =
      GENERATE("while it runs", "after a stop", "after a kill", "between batch runs");
  const std::string path = GENERATE("in/app.log", "in/*");
  CAPTURE(rotation, when, path);
  Copying job("path: '" + path + "'", path == "in/*" ? 2 : 1);
  job.log("in/app.log", 200);
  const std::string said = read_across(job, when, [&](Copying& /*job*/) {
    job.log("in/app.log", 20);
    rotations().at(rotation)(job);
    job.log("in/app.log", 300);
  });
  CHECK_THAT(said, !has("lost"));
}

TEST_CASE("a log that is filled, replaced and copied between two scans is read once") {
  Copying job("path: 'in/*'");
  job.log("in/app.log", GENERATE(0, 10));
  read_across(job, "while it runs", [&](Copying& /*job*/) {
    job.log("in/app.log", 10);
    rotations().at("replacement by a copy")(job);
    fs::copy_file(job / "in/app.log", job / "in/app.log.1");
    job.log("in/app.log", 10);
  });
}

TEST_CASE("a log that is written to between its copy and its truncation is not read again") {
  Copying job(GENERATE("path: in/app.log", "path: 'in/*'"));
  job.log("in/app.log", GENERATE(10, 1000));
  const std::string said = read_across(job, "while it runs", [&](Copying& /*job*/) {
    fs::copy_file(job / "in/app.log", job / "copy");
    job.log("in/app.log", 1);
    job.require_each_line_once();
    job.rename("copy", "in/app.log.1");
    job.write("in/app.log", job.new_lines(1));
  });
  CHECK_THAT(said, has("was written to while it was copied"));
}

TEST_CASE("an export that differs only in its middle is read again") {
  const std::string when = GENERATE("while it runs", "between batch runs");
  const bool keeps_inode = GENERATE(false, true);
  const int more_rows = when == "while it runs" && keeps_inode ? 0 : 5;
  CAPTURE(when, keeps_inode);
  Copying job("path: export.csv");
  std::string text = job.new_lines(1000);
  job.write("export.csv", text);
  read_across(job, when, [&](Copying& /*job*/) {
    text[text.size() / 2] = 'X';
    std::ranges::copy(lines_of(text), std::back_inserter(job.expected));
    std::this_thread::sleep_for(std::chrono::milliseconds(20));  // for another modification time
    text += job.new_lines(more_rows);
    if (keeps_inode) {
      std::fstream(job / "export.csv") << text;
    } else {
      fs::rename(job.write("next", text), job / "export.csv");
    }
  });
}

TEST_CASE("numbered files that follow each other are no copies, whatever they hold") {
  const auto [first, second] =
      GENERATE(table<std::string, std::string>({{"shop-17.csv", "shop-42.csv"},
                                                {"2030-01-01.csv", "2030-01-02.csv"},
                                                {"part.1", "part.2"}}));
  Copying job("path: 'in/*'");
  for (const std::string& name : {first, second}) {
    fs::remove_all(job / "in");
    job.write("in/" + name, "one\ntwo\n");
    job.compress("in/" + name);
    job.expected.insert(job.expected.end(), {"one", "two"});
    REQUIRE(job.batch().status == 0);
    job.require_each_line_once();
  }
}

TEST_CASE("a numbered export is read although it repeats one that is still there") {
  Copying job("path: 'in/*'");
  job.write("in/stock.csv", "one\ntwo\n");
  job.expected = {"one", "two"};
  const std::string log =
      read_across(job, GENERATE("between batch runs", "while it runs"), [&](Copying& /*job*/) {
        job.write("in/stock-2.csv", "one\ntwo\n");
        job.expected.insert(job.expected.end(), {"one", "two"});
      });
  CHECK_THAT(log, has("stock-2.csv repeats lines of"));
}

TEST_CASE("a numbered copy is not read if its original is then truncated") {
  Copying job("path: 'in/*'");
  job.log("in/app.log", 50);
  read_across(job, "while it runs", [&](Copying& /*job*/) {
    fs::copy_file(job / "in/app.log", job / "in/app.1.log");
    // Long enough for a scan to see both.
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
    fs::resize_file(job / "in/app.log", 0);
    job.log("in/app.log", 5);
  });
}

TEST_CASE("a numbered neighbour of a log that has only grown is not read") {
  Copying job("path: in/worker");
  job.log("in/worker", GENERATE(5, 500));
  read_across(job, "between batch runs", [&](Copying& /*job*/) {
    job.log("in/worker", 5);
    job.write("in/worker.2", "of another worker\n");
  });
}

TEST_CASE("an empty log that is filled, renamed and compressed draws no warning") {
  Copying job("path: in/app.log");
  job.write("in/app.log", "");
  CHECK_THAT(read_across(job, "after a stop",
                         [&](Copying& /*job*/) {
                           job.log("in/app.log", 5);
                           rotations().at("rename and compress")(job);
                           job.log("in/app.log", 5);
                         }),
             !has("lost"));
}

TEST_CASE("a log's lines stay in order across rotations while it was down") {
  Copying job("path: in/app.log");
  job.log("in/app.log", 200);
  read_across(job, "after a stop", rotations().at("three rotations"));
  CHECK(job.rows() == job.expected);
}

TEST_CASE("a renamed log is read on while its writer has not reopened it") {
  Copying job("path: in/app.log");
  job.log("in/app.log", 10);
  job.start();
  job.rename("in/app.log", "in/app.log.1");
  job.log("in/app.log", 10);
  job.require_each_line_once();
  job.log("in/app.log.1", 10);
  job.append("in/app.log.1", "no line end");
  job.expected.emplace_back("no line end");
  job.require_each_line_once();
}

TEST_CASE("a symbolic link that is pointed elsewhere gives the rest of the old file, and the new") {
  const std::string when = GENERATE("while it runs", "after a stop", "between batch runs");
  const std::string path = GENERATE("in/current", "in/*");
  CAPTURE(when, path);
  Copying job("path: '" + path + "'");
  job.log("in/first", 100);
  fs::create_symlink("first", job / "in/current");
  read_across(job, when, [&](Copying& /*job*/) {
    job.log("in/first", 10);
    job.log("in/second", 150);
    fs::create_symlink("second", job / "in/.next");
    job.rename("in/.next", "in/current");
  });
}

TEST_CASE("a link that may have pointed to another file in between says so") {
  Copying job("path: current");
  job.log("in/0.log", 10);
  fs::create_symlink("in/0.log", job / "current");
  const std::string said = read_across(job, "between batch runs", [&](Copying& /*job*/) {
    job.write("in/1.log", "skipped\n");
    job.log("in/2.log", 10);
    fs::remove(job / "current");
    fs::create_symlink("in/2.log", job / "current");
  });
  CHECK_THAT(said, has("in/1.log in between, the lines of that file are not read"));
}

TEST_CASE("a new file with the same long header is read whole, also on the old one's inode") {
  const std::string when = GENERATE("while it runs", "after a stop", "between batch runs");
  const bool keeps_inode = GENERATE(false, true);
  CAPTURE(when, keeps_inode);
  Copying job("path: in/export.csv");
  const std::string header(3000, 'h');
  const auto export_to = [&](const std::string& name, int count) {
    job.expected.push_back(header);
    job.write(name, header + '\n' + job.new_lines(count));
  };
  export_to("in/export.csv", 50);
  read_across(job, when, [&](Copying& /*job*/) {
    if (!keeps_inode) fs::remove(job / "in/export.csv");
    export_to("in/export.csv", 80);
  });
}

TEST_CASE("files that hold the same lines under unrelated names are all read") {
  Copying job("path: 'in/*'");
  for (const char* name : {"in/north.csv", "in/south.csv", "in/west.csv"}) {
    job.write(name, "one\ntwo\n");
    job.expected.insert(job.expected.end(), {"one", "two"});
    REQUIRE(job.batch().status == 0);
    job.require_each_line_once();
  }
}

TEST_CASE("the hole in a log that was truncated under its writer is no part of a line") {
  const std::string when = GENERATE("while it runs", "after a stop");
  Copying job("path: in/app.log");
  fs::create_directory(job / "in");
  std::ofstream writer(job / "in/app.log");
  writer << job.new_lines(GENERATE(10, 5000)) << std::flush;
  read_across(job, when, [&](Copying& /*job*/) {
    copy_and_truncate(job, "in/app.log.1");
    writer << job.new_lines(10) << std::flush;
  });
}

TEST_CASE("lines that went with a truncated or deleted log are reported") {
  const std::string when = GENERATE("after a stop", "after a kill", "between batch runs");
  const bool is_deleted = GENERATE(false, true);
  CAPTURE(when, is_deleted);
  Copying job("path: in/app.log");
  job.log("in/app.log", 100);
  if (when == "after a kill") REQUIRE(job.batch().status == 0);
  const std::string said = read_across(job, when, [&](Copying& /*job*/) {
    job.append("in/app.log", "never read\n");
    if (is_deleted) fs::remove(job / "in/app.log");
    job.write("in/app.log", job.new_lines(150));
  });
  CHECK(count_of("line 100", said) == 1);
  CHECK_THAT(said, has("lost"));
}

TEST_CASE("a possible loss counts in the metrics") {
  const Folder folder;
  const fs::path log = folder.write("app.log", "one\ntwo\n");
  const Daemon daemon;
  daemon.submit(folder.write(
      "t.yaml",
      chain("t", {},
            {"id: file-lines, config: {follow: true, path: '" + log.string() + "'}", "id: log"})));
  daemon.await_log("t", "two");
  folder.write("app.log", "new\n");
  daemon.await_log("t", "what followed line 2 may be lost");
  CHECK(eventually([&] {
    return count_of("name=\"possible_losses\"} 1.0\n", daemon.http("GET", "/metrics").second) == 1;
  }));
}

TEST_CASE("a log that is deleted while it is open is read for as long as it has a writer") {
  Copying job("path: in/app.log");
  job.log("in/app.log", 10);
  job.start();
  job.require_each_line_once();
  std::ofstream writer(job / "in/app.log", std::ios::app);
  fs::remove(job / "in/app.log");
  writer << job.new_lines(10) << std::flush;
  job.log("in/app.log", 10);
  job.require_each_line_once();
  std::this_thread::sleep_for(std::chrono::seconds(6));
  writer << job.new_lines(10) << std::flush;
  job.require_each_line_once();
}

TEST_CASE("a folder that is away for a run keeps its positions") {
  Copying job("path: 'in/*'");
  job.log("in/app.log", 100);
  REQUIRE(job.batch().status == 0);
  job.rename("in", "away");
  job.start();
  job.stop();
  job.rename("away", "in");
  job.log("in/app.log", 10);
  REQUIRE(job.batch().status == 0);
  job.require_each_line_once();
}

TEST_CASE("rotated files from before the first run are not read for a path that names the log") {
  Copying job("path: in/app.log");
  const fs::path old = job.write("in/app.log.1", "older than the topology\n");
  fs::last_write_time(old, fs::last_write_time(old) - std::chrono::hours(1));
  job.log("in/app.log", 10);
  read_across(job, "between batch runs", rotations().at("three copytruncates"));
}

TEST_CASE("a log that is rotated into a form that cannot be read is reported") {
  Copying job("path: in/app.log");
  job.log("in/app.log", 10);
  const std::string said = read_across(job, "between batch runs", [&](Copying& /*job*/) {
    job.rename("in/app.log", "in/app.log.2");
    job.write("in/app.log.1.zst", "\x28\xB5\x2F\xFD and so on");
    job.log("in/app.log", 10);
  });
  CHECK_THAT(said,
             has("app.log.1.zst, whose lines are not read, since it is compressed with zstd"));
}

}  // namespace
}  // namespace bulkhead::test

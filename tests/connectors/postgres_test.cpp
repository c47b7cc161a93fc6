// postgres-sink, against a real server.
#include "tests/connectors/jobs.hpp"
#include "tests/connectors/postgres_server.hpp"
#include "tests/support/certificates.hpp"

namespace bulkhead::test {
namespace {

using namespace std::string_literals;

/// Its table is named `order`.
struct TableJob : SinkJob {
  explicit TableJob(const std::string& columns = R"(n bigint, "user" text)",
                    const std::string& more = "")
      : SinkJob("postgres-sink", "") {
    server.sql("CREATE TABLE \"order\" (" + columns + ")");
    sink_config = fmt::format("url: '{}', table: order, {}", server.url(), more);
  }

  [[nodiscard]] std::string select(const std::string& what, const std::string& rest = "") const {
    return server.sql("SELECT " + what + " FROM \"order\" " + rest);
  }
  void await_rows(std::int64_t count) const {
    eventually([&] { return std::stoll(select("count(DISTINCT n)")) >= count; });
    REQUIRE(select("count(*), count(DISTINCT n)") == fmt::format("{0}|{0}", count));
  }

  PostgresServer server;
};

TEST_CASE("awkward text reaches a table as it was, or is a dead letter with the reason") {
  const std::string key = GENERATE("", "key: [n]");
  const std::string guarantee = GENERATE("exactly-once", "at-least-once");
  CAPTURE(key, guarantee);
  TableJob job(R"(n bigint PRIMARY KEY, "user" text)", key);
  job.settings = with_guarantee(guarantee);
  const Strings fit{"",
                    "it's \"so\"",
                    "back\\slash\\",
                    "two\nlines\r\n",
                    "\ttab",
                    "\\N",
                    "\\.",
                    "\n\\.\n",
                    "$1 é 😀",
                    "NULL",
                    "'); DROP TABLE \"order\"; --",
                    std::string(300'000, 'x')};
  job.add_texts({"nul\0byte"s, "not \xff utf-8", "cut \xe2\x82"});
  job.add_texts(fit);
  CHECK(job.run().status == 1);

  Strings expected;
  for (const std::string& text : fit)
    expected.push_back(fmt::format("{}|{}", expected.size() + 3, to_hex(text)));
  CHECK(lines_of(job.select(R"(n, encode(convert_to("user", 'UTF8'), 'hex'))", "ORDER BY n")) ==
        expected);
  const auto refusals = job.refusals();
  REQUIRE(refusals.size() == 3);
  CHECK_THAT(refusals.at(0), has("column user: the text has a NUL byte"));
  CHECK_THAT(refusals.at(1), has("invalid byte sequence for encoding \"UTF8\": 0xff"));
  CHECK_THAT(refusals.at(2), has("invalid byte sequence"));

  job.server.sql(R"(ALTER TABLE "order" ALTER "user" TYPE bytea USING convert_to("user", 'UTF8'))");
  require_success(job.dead_letters("--replay"));
  require_success(job.run());
  CHECK(job.refusals().empty());
  CHECK(job.select(R"("user")", "WHERE n < 2 ORDER BY n") ==
        "\\x" + to_hex("nul\0byte"s) + "\n\\x" + to_hex("not \xff utf-8"));
}

TEST_CASE("each kind of value suits the type of its column") {
  const std::string key = GENERATE("", "key: whole");
  TableJob job(
      R"(nothing text, flag bool, whole int UNIQUE, "real" bigint, low float8, at timestamptz,
         bytes bytea, list text[], "odd ""name""" jsonb, id serial, made date NOT NULL DEFAULT now())",
      key);
  job.bolt = "every-kind";
  job.add_rows(1);
  require_success(job.run());
  CHECK(
      job.select(R"(nothing IS NULL, flag, whole, "real", low, at, bytes, list[1], list[2] IS NULL,
                      list[3], "odd ""name""" -> 'k', id)") ==
      R"(t|t|-7|100000|-Infinity|2023-11-14 22:13:20.123+00|\x00ff|a"b\|t|NULL|1|1)");
}

TEST_CASE("a row that the database refuses becomes a dead letter alone") {
  const std::string key = GENERATE("", "key: [n]");
  TableJob job(R"(n bigint UNIQUE CHECK (n % 1000 <> 999), "user" varchar(8))", key);
  job.server.sql(R"(
    CREATE TABLE known (n bigint PRIMARY KEY);
    INSERT INTO known SELECT n FROM generate_series(0, 6000) n WHERE n <> 17;
    ALTER TABLE "order" ADD FOREIGN KEY (n) REFERENCES known DEFERRABLE INITIALLY DEFERRED)");
  job.add_rows(5000);
  job.add_texts({"far too long"});
  CHECK(job.run().status == 1);
  job.await_rows(5001 - 7);
  const auto refusals = job.refusals();
  REQUIRE(refusals.size() == 7);
  CHECK_THAT(refusals.at(17), has("foreign key") && has("(n)=(17)"));
  CHECK_THAT(refusals.at(4999), has("check constraint") && has("SQLSTATE 23514"));
  CHECK_THAT(refusals.at(5000), has("too long for type character varying(8)"));
}

TEST_CASE(
    "a broken trigger is waited for, and what a trigger raises with any code is a dead letter") {
  TableJob job;
  const auto define_trigger = [&](const std::string& statement) {
    job.server.sql(
        "CREATE OR REPLACE FUNCTION guard() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN " +
        statement + "; RETURN NEW; END $$");
  };
  define_trigger("EXECUTE 'selec 1'");
  job.server.sql(
      R"(CREATE TRIGGER guard BEFORE INSERT ON "order" FOR EACH ROW EXECUTE FUNCTION guard())");
  job.add_rows(3);
  const Daemon daemon;
  daemon.submit(job.yaml(true));
  await_trouble_with(daemon, "SQLSTATE 42601");
  define_trigger("IF NEW.n = 1 THEN RAISE EXCEPTION 'no' USING errcode = 'U0001'; END IF");
  job.await_rows(2);
  CHECK(eventually(
      [&] { return count_of("U0001", daemon.call({"dead-letters", "t", "--json"}).out) == 1; }));
}

TEST_CASE("an upsert leaves the last row of each key that the database takes") {
  TableJob job(R"(n bigint PRIMARY KEY, "user" text CHECK ("user" <> 'bad'), note text)",
               "key: [n]");
  job.server.sql(R"(INSERT INTO "order" VALUES (1, 'old', 'kept'))");
  for (int round = 0; round < 3000; ++round)
    job.append(fmt::format("{} {}\n", round % 3, to_hex(std::to_string(round))));
  job.append("2 " + to_hex("bad") + '\n');
  CHECK(job.run().status == 1);
  CHECK(job.select("*", "ORDER BY n") == "0|2997|\n1|2998|kept\n2|2999|");
  CHECK(job.refusals().size() == 1);
}

TEST_CASE("a start says what keeps the fields out of the table") {
  TableJob job(R"(n bigint GENERATED ALWAYS AS (1) STORED, usr text, due date NOT NULL)");
  const auto refusal = [&](const std::string& config, const std::string& user = "app") {
    job.sink_config = fmt::format("url: '{}', {}", job.server.url(user), config);
    const Result result = job.run();
    CHECK(result.status == 1);
    return result.err;
  };
  CHECK_THAT(refusal("table: order"),
             has(R"(the fields from "numbered" do not fit the table "order")") &&
                 has(R"(the column "n" is generated)") &&
                 has(R"(the field "user" has no column)") &&
                 has(R"(the column "due" is NOT NULL)") && has(R"(are "n", "usr", "due")"));
  CHECK_THAT(refusal("table: Order"), has(R"(there is no table "Order")"));
  CHECK_THAT(refusal("table: order, key: [id]"), has(R"("numbered" emits no field "id")"));

  job.server.sql(fmt::format(R"(CREATE SCHEMA "a b"; CREATE TABLE "a b"."c.d" (n int, "user" text);
                                CREATE USER clerk PASSWORD '{}'; GRANT USAGE ON SCHEMA "a b" TO clerk)",
                             PostgresServer::password));
  CHECK_THAT(refusal("table: a b.c.d, key: [n]"), has("no unique or exclusion constraint"));
  CHECK_THAT(refusal("table: c.d, schema: a b", "clerk"), has("permission denied for table c.d"));
  job.server.sql(R"(GRANT INSERT ON "a b"."c.d" TO clerk)");
  CHECK_THAT(refusal("table: a b.c.d", "clerk"),
             has("\"bulkhead_commits\", which cannot be created"));
  job.settings = with_guarantee("at-least-once");
  job.add_rows(3);
  require_success(job.run());
  CHECK(job.server.sql(R"(SELECT count(*) FROM "a b"."c.d")") == "3");
}

TEST_CASE("a database that is away, or a table that has been altered, is waited for") {
  TableJob job;
  job.settings = with_guarantee(GENERATE("exactly-once", "at-least-once"));
  job.server.kill();
  Daemon daemon;
  job.add_rows(1000);
  daemon.submit(job.yaml(true));
  await_trouble_with(daemon, "waiting for PostgreSQL: connection to server");
  // A stop leaves the rows in the state.
  daemon.restart(SIGTERM);
  daemon.await_log("t", "they stay in the state");
  job.server.start();
  job.await_rows(1000);

  job.server.sql(R"(ALTER TABLE "order" ADD due int NOT NULL DEFAULT 0;
                    ALTER TABLE "order" ALTER due DROP DEFAULT)");
  job.add_rows(1000);
  await_trouble_with(daemon, "is NOT NULL, and has no default");
  job.server.sql(R"(ALTER TABLE "order" DROP due)");
  job.await_rows(2000);
  daemon.await("t",
               [](const json& now) { return count_of("waiting", now["trouble"].dump()) == 0; });
  CHECK(daemon.call({"dead-letters", "t", "--json"}).out.empty());
}

TEST_CASE("a remote server gets no row until its certificate is verified, or url waives that") {
  TableJob job;
  const Daemon daemon;
  // The name makes it a remote server, and is never looked up.
  const auto submit_with = [&](const std::string& parameters) {
    job.sink_config = fmt::format("url: '{}?host=db.invalid&hostaddr=127.0.0.1{}', table: order",
                                  job.server.url(), parameters);
    daemon.submit(job.yaml(true), {"--replace"});
  };
  job.add_rows(10);
  submit_with("");
  await_trouble_with(daemon, "add sslmode=disable");

  const Certificates certificates;
  certificates.issue("db", {"-addext", "subjectAltName=DNS:db.invalid"});
  job.server.use_tls(certificates / "db.pem", certificates / "db.key");
  await_trouble_with(daemon, "as sslrootcert");
  CHECK(job.select("count(*)") == "0");
  submit_with("&sslrootcert=" + (certificates / "ca.pem").string());
  job.await_rows(10);

  submit_with("&sslmode=disable");
  job.add_rows(10);
  job.await_rows(20);
}

TEST_CASE("a kill keeps the state while it holds unwritten rows, and the next submit writes them") {
  TableJob job;
  job.settings = with_guarantee(GENERATE("exactly-once", "at-least-once"));
  job.server.kill();
  const Daemon daemon;
  job.add_rows(1000);
  daemon.submit(job.yaml(true));
  daemon.await("t", [](const json& now) {
    return !now["components"].empty() && now["components"][0]["acked"] == 1000;
  });
  CHECK_THAT(daemon.call({"kill", "t"}).out,
             has("its state is kept") && has("rows that a sink has not written"));
  // Only the state has the rows now.
  fs::remove(job / "in");
  job.server.start();
  daemon.submit(job.yaml(true));
  job.await_rows(1000);
  CHECK_THAT(daemon.call({"kill", "t"}).out, has("is in the trash") && !has("not written"));
}

TEST_CASE("a kill between the database's commit and the next checkpoint repeats nothing") {
  TableJob job(R"(n bigint CHECK (n <> 5), "user" text)");
  job.add_rows(1000);
  job.settings = with_guarantee("exactly-once", "3s");
  const auto process = job.start();
  job.await_rows(999);
  process->signal(SIGKILL);
  process->wait();
  REQUIRE(job.refusals().empty());

  job.add_rows(10);
  CHECK_THAT(job.run().err, has("skipping 1000 rows"));
  job.await_rows(1009);
  CHECK_THAT(job.refusals().at(5), has("check constraint"));
  // Checkpoints are numbered from 1 again, and the old marker must not count for them.
  job.run({"--fresh"});
  CHECK(job.select("count(*)") == "2018");
}

TEST_CASE("a commit whose answer is lost is not repeated") {
  TableJob job;
  const auto process = job.start();
  job.add_rows(1);
  job.await_rows(1);
  // A commit now takes effect, and then waits for a standby that never comes.
  job.server.sql("ALTER SYSTEM SET synchronous_standby_names = 'absent'; SELECT pg_reload_conf()");
  const std::string waiting = " FROM pg_stat_activity WHERE wait_event = 'SyncRep'";
  REQUIRE(eventually([&] {
    job.add_rows(10);
    return job.server.sql("SELECT count(*)" + waiting) == "1";
  }));
  job.server.sql("SELECT pg_terminate_backend(pid)" + waiting +
                 "; ALTER SYSTEM RESET synchronous_standby_names; SELECT pg_reload_conf()");
  process->await_err("skipping");
  job.await_rows(job.rows);
}

TEST_CASE("a run that finishes with the same rows as the last adds none to the table") {
  TableJob job;
  job.bolt = "totals";
  job.append("a\nb\nb\n");
  require_success(job.run());
  require_success(job.run());
  CHECK(job.select("n, \"user\"", "ORDER BY 2, 1") == "1|a\n2|b");
  job.append("a\n");
  require_success(job.run());
  CHECK(job.select("n, \"user\"", "ORDER BY 2, 1") == "1|a\n2|a\n2|b\n2|b");
}

TEST_CASE("several tasks take inputs with different fields to one table") {
  const TableJob job(R"(n bigint, "user" text, line text)");
  job.append("1\n2\n3\n");
  require_success(run_yaml(fmt::format(R"(name: t
guarantee: exactly-once
bundle: {{libraries: ['{}']}}
spouts: [{{id: in, className: file-lines, config: {{path: '{}'}}}}]
bolts: [{{id: numbered}}, {{id: out, className: postgres-sink, parallelism: 3, config: {{{}}}}}]
streams: [{{from: in, to: numbered}}, {{from: in, to: out}}, {{from: numbered, to: out}}])",
                                       plugin("libtyped-rows.so").string(), (job / "in").string(),
                                       job.sink_config)));
  CHECK(job.select("count(*), sum(n), sum(line::int)") == "6|6|6");
}

TEST_CASE("a database's password is in no log and no answer") {
  TableJob job;
  const Daemon daemon;
  const std::string host = fmt::format("127.0.0.1:{}", job.server.port());
  std::string said;
  for (const std::string& url :
       {"postgresql://app:x@tangerine@" + host, "postgresql://app:tangerine/x@" + host,
        "postgresql://app:tangerine%zz@" + host, "postgres:/app:tangerine@" + host,
        "postgresql://app:tangerine@" + host + "?nonsense=1", "password=x tangerine"s,
        "postgresql://app@" + host + "/postgres&password=tangerine"}) {
    job.sink_config = "table: order, url: '" + url + "'";
    for (const Result& result :
         {bulkhead({"check", job.yaml()}), daemon.call({"submit", job.yaml()})}) {
      CHECK(result.status != 0);
      CHECK_THAT(result.err, has("url"));
      said += result.out + result.err;
    }
  }
  job.sink_config = "table: order, url: 'postgresql://app:tangerine@" + host + "/postgres'";
  said += daemon.submit(job.yaml(true)).dump();
  said += await_trouble_with(daemon, "password authentication failed").dump();

  job.sink_config += fmt::format(", password: '{}'", PostgresServer::password);
  job.add_rows(1);
  said += daemon.submit(job.yaml(true), {"--replace"}).dump();
  job.await_rows(1);
  said += daemon.log("t") + daemon.said() + daemon.ask({"history", "t"}).dump() +
          daemon.ask({"list"}).dump() + daemon.http("GET", "/metrics").second;
  CHECK_THAT(said, !has("tangerine"));
}

TEST_CASE("a shared worker loads a connector's library when a topology first needs it") {
  TableJob job;
  const Daemon daemon;
  SinkJob plain("file-sink", "path: out");
  plain.settings = job.settings = "worker: team";
  std::string first = read_file(plain.yaml(true));
  daemon.submit(plain.write("first.yaml", first.replace(0, 7, "name: first")));
  const int pid = daemon.status("first")["pid"];
  const auto mapped = [&] { return read_file(fmt::format("/proc/{}/maps", pid)); };
  CHECK_THAT(mapped(), has("libbulkhead-builtins") && !has("libpq") && !has("libcurl"));

  job.add_rows(10);
  daemon.submit(job.yaml(true));
  job.await_rows(10);
  CHECK(daemon.status("t")["pid"] == pid);
  CHECK_THAT(mapped(), has("libpq") && !has("libcurl") && !has("librdkafka"));
}

}  // namespace
}  // namespace bulkhead::test

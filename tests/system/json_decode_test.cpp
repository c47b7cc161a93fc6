// The built-in json-decode, behind file-lines and before file-sink.
#include <csignal>
#include <fstream>
#include <random>

#include "tests/support/catch.hpp"
#include "tests/support/daemon.hpp"

namespace bulkhead::test::json_decode_test {
namespace {

struct Decoded {
  Strings rows;
  Strings texts;  ///< of the stream `failed`
  Strings reasons;
};

Decoded decode(const std::string& config, const std::string& input, Strings flags = {}) {
  const Folder folder;
  const std::string yaml = fmt::format(R"(name: t
spouts: [{{id: in, className: file-lines, config: {{path: '-'}}}}]
bolts:
  - {{id: json, className: json-decode, config: {{{}}}}}
  - {{id: out, className: file-sink, config: {{path: '-', format: jsonl}}}}
  - {{id: bad, className: file-sink, config: {{path: bad, format: jsonl}}}}
streams:
  - {{from: in, to: json}}
  - {{from: json, to: out}}
  - {{from: json, to: bad, grouping: {{streamId: failed}}}}
)",
                                       config);
  const Result result = run_yaml(yaml, std::move(flags), {input, folder.path()});
  INFO(result.err);
  REQUIRE(result.status == 0);
  Decoded decoded{lines_of(result.out)};
  for (const std::string& line : lines_of(read_file(folder / "bad"))) {
    const json row = json::parse(line);
    decoded.texts.push_back(row["text"].is_string() ? row["text"].get<std::string>() : "");
    decoded.reasons.push_back(row["reason"]);
  }
  return decoded;
}

using Cases = std::vector<std::pair<std::string, std::string>>;

/// Each case is a line, and a part of the reason that it is refused for.
void check_refusals(const std::string& config, const Cases& cases) {
  std::string input;
  for (const auto& [line, reason] : cases) input += line + '\n';
  const Decoded decoded = decode(config, input);
  CHECK(decoded.rows.empty());
  REQUIRE(decoded.reasons.size() == cases.size());
  for (std::size_t i = 0; i < cases.size(); ++i) {
    INFO(cases[i].first.substr(0, 100));
    CHECK_THAT(decoded.reasons[i], has(cases[i].second));
    if (!decoded.texts[i].empty()) CHECK(decoded.texts[i] == cases[i].first);
  }
}

std::string nested(std::size_t levels) {
  return std::string(levels, '[') + '1' + std::string(levels, ']');
}

TEST_CASE("json-decode emits each type, by name or by path, in the order written") {
  const Decoded decoded = decode(
      "fields: {z: string, n: integer, d: double, b: bool, all: any, a.b: integer?, "
      "deep: {path: o.p.q, type: string?}, second: {path: l.1.x, type: integer?}, "
      "dotted: {path: [o, x.y], type: any?}, again: {path: n, type: double}}",
      R"({"all":{"k":[1,2.5,null,true,"s"],"e":{}},"b":true,"d":1e3,"n":-9223372036854775808,)"
      R"("z":"\u00e9\n\ud83d\ude00","a.b":7,"o":{"p":{"q":"x"},"x.y":[]},"l":[0,{"x":5}]})"
      "\n"
      R"({"\u007a":"old","z":"","n":12.0,"d":3,"b":false,"all":0,"o":{"p":null},"l":[],)"
      R"("unread":[123456789012345678901234567890,"123456789012345678901234567890"]})");
  CHECK(decoded.reasons.empty());
  CHECK(decoded.rows ==
        Strings{R"({"z":"é\n😀","n":-9223372036854775808,"d":1000.0,"b":true,)"
                R"("all":{"k":[1,2.5,null,true,"s"],"e":{}},"a.b":7,"deep":"x","second":5,)"
                R"("dotted":[],"again":-9.223372036854776e+18})",
                R"({"z":"","n":12,"d":3.0,"b":false,"all":0,"a.b":null,"deep":null,)"
                R"("second":null,"dotted":null,"again":12.0})"});
}

TEST_CASE("json-decode tells apart many keys that are nearly the same") {
  std::string fields = "k099: any";
  json line{{"", -1}, {"k", -1}, {"k100", -1}, {"k099", 99}};
  nlohmann::ordered_json expected{{"k099", 99}};
  for (int i = 0; i < 99; ++i) {
    const std::string key = fmt::format("k{:03}", i);
    fields += ", " + key + ": integer";
    line[key] = i;
    expected[key] = i;
  }
  CHECK(decode("fields: {" + fields + '}', line.dump()).rows == Strings{expected.dump()});
}

TEST_CASE("json-decode refuses a line that is not JSON, also where it reads no field") {
  check_refusals("fields: {n: integer?}",
                 {{R"({"n":1,"x":tru})", "not valid JSON: a word is not true, false or null"},
                  {R"({"n":1,"x":[1,]})", "not valid JSON"},
                  {R"({"n":1,"x":01})", "a number is malformed"},
                  {R"({"n":1,"x":0123456789012345678901234567890})", "a number is malformed"},
                  {R"({"n":1,"x":1e999})", "too large for a double"},
                  {R"({"n":1,"x":NaN})", "JSON has no NaN or Infinity"},
                  {R"({"n":1,"x":"\q"})", "a string has an invalid escape"},
                  {"{\"n\":1,\"x\":\"\t\"}", "a control character"},
                  {"{\"n\":1,\"x\":\"\xe9\"}", "it is not UTF-8"},
                  {R"({"n":1,"x":"cut)", "a string is not closed"},
                  {R"({"n":1)", "not valid JSON"},
                  {R"({"n":1}{"n":2})", "not valid JSON"},
                  {R"({"n":1},)", "each record must be one whole JSON value"},
                  {std::string("{\"n\":1}\0", 8), "not valid JSON"},
                  {"{'n':1}", "not valid JSON"},
                  {"[1]", "the text: expected an object, found an array"},
                  {"null", "expected an object, found null"},
                  {"5", "expected an object, found the number 5"}});
}

TEST_CASE("json-decode names the field that has the wrong type, and what it found") {
  check_refusals(
      "fields: {s: string?, n: integer?, d: double?, b: bool?, a: any?, "
      "p: {path: o.p, type: bool?}, must: any}",
      {{"{}", "field \"must\" is missing"},
       {R"({"must":null})", "field \"must\" is null"},
       {R"({"s":5})", "field \"s\": expected a string, found the number 5"},
       {R"({"n":"5"})", R"(field "n": expected a 64-bit integer, found the string "5")"},
       {R"({"n":1.5})", "found the number 1.5"},
       {R"({"n":9223372036854775808})", "found the number 9223372036854775808"},
       {R"({"n":-9223372036854775809})", "expected a 64-bit integer"},
       {R"({"n":9007199254740993.0})", "expected a 64-bit integer"},
       {R"({"a":[18446744073709551615]})", "field \"a\": expected a 64-bit integer"},
       {R"({"a":123456789012345678901234567890})", "field \"a\": expected a 64-bit integer"},
       {R"({"d":{}})", "expected a number, found an object"},
       {R"({"b":1})", "expected true or false, found the number 1"},
       {R"({"o":{"p":[]}})", R"(field "p" at "o.p": expected true or false, found an array)"},
       {R"({"o":true})", "\"o\": expected an object, found true"},
       {R"({"b":")" + std::string(58, 'x') + "ééé\"}", "xx..."}});
}

TEST_CASE("json-decode takes what is at its limits, and names the limit that a line passes") {
  const auto with_unread = [](std::size_t levels) {
    return "{\"x\":" + nested(levels - 1) + "}\n";
  };
  const auto with_any = [](std::size_t levels) { return "{\"a\":" + nested(levels) + "}\n"; };
  const auto of_size = [](std::size_t size) { return '{' + std::string(size - 2, ' ') + "}\n"; };
  const Decoded decoded =
      decode("fields: {a: any?}", with_unread(1000) + with_unread(1001) + with_unread(200'000) +
                                      with_any(60) + with_any(61) + of_size(16 << 20));
  CHECK(decoded.rows == Strings{"{\"a\":null}", "{\"a\":" + nested(60) + '}', "{\"a\":null}"});
  const std::string too_deep = "the JSON's nesting is over the limit of 1000 levels";
  CHECK(decoded.reasons ==
        Strings{too_deep, too_deep, "field \"a\": its nesting is over the limit of 60 levels"});

  CHECK(decode("fields: {a: any?}, maxBytes: 1KiB", of_size(1024) + of_size(1025)).reasons ==
        Strings{"the text has 1025 bytes, which is over the limit maxBytes=1024"});
  std::string many = "{\"a\":[0";
  for (int i = 0; i < 1000; ++i) many += ",0";
  CHECK_THAT(decode("fields: {a: any}", many + "]}", {"--limit", "tuple-bytes=4096"}).reasons.at(0),
             has("over the limit tuple-bytes=4096"));
}

TEST_CASE("json-decode reads the usual spellings of a timestamp, and no impossible one") {
  constexpr std::int64_t noon = 1'769'860'800'000;
  const std::vector<std::pair<std::string, std::int64_t>> spellings{
      {R"("2026-01-31T12:00:00Z")", noon},
      {R"("2026-01-31t12:00:00.5z")", noon + 500},
      {R"("2026-01-31T12:00:00.123999999Z")", noon + 123},
      {R"("2026-01-31 12:00:00,25")", noon + 250},
      {R"("2026-01-31T17:30:00+05:30")", noon},
      {R"("2026-01-31T08:30:00.000-0330")", noon},
      {R"("2026-01-31 13:00:00+01")", noon},
      {R"("2026-01-31 13:00:00 +0100")", noon},
      {R"("2026-01-31 12:00:00 UTC")", noon},
      {R"("2026-01-31T13:00+01:00[Europe/Paris]")", noon},
      {R"("20260131T120000Z")", noon},
      {R"("2026-01-31T12")", noon},
      {R"("2026-01-31")", noon - 43'200'000},
      {R"("2026-01-30T24:00:00Z")", noon - 43'200'000},
      {R"("2016-12-31T23:59:60Z")", 1'483'228'800'000},
      {R"("2024-02-29T00:00:00Z")", 1'709'164'800'000},
      {R"("1969-12-31T23:59:59.999Z")", -1},
      {"1769860800000", noon},
      {"1.7698608e12", noon},
      {R"("1769860800000")", noon},
      {"-5", -5}};
  std::string input;
  Strings expected;
  for (const auto& [text, time] : spellings) {
    input += "{\"at\":" + text + "}\n";
    expected.push_back(fmt::format("{{\"at\":{}}}", time));
  }
  CHECK(decode("fields: {at: timestamp}", input).rows == expected);

  Cases wrong{{R"({"at":1769860800000000})", "milliseconds within the years 0 to 9999"},
              {R"({"at":1769860800.5})", "whole milliseconds"}};
  for (const std::string text :
       {"2026-02-29", "2026-13-01", "2026-01-00", "2026-0131", "2026-01-31T", "2026-01-31T24:01",
        "2026-01-31T12:60", "2026-01-31T12:00:61", "2026-01-31T12:00:00.", "2026-01-31T12:00+1",
        "2026-01-31T12:00+24:00", "2026-01-31T12:00Zx", "2026-01-31 12:00 CET", "01/02/2026",
        "2026-01-31 01:00 PM", "20260131120000", "1769860800", ""}) {
    wrong.emplace_back(R"({"at":")" + text + "\"}", "expected a timestamp");
  }
  check_refusals("fields: {at: timestamp}", wrong);
}

TEST_CASE("json-decode reads Unix seconds only if it is told to, and never as a time in 1970") {
  const std::int64_t now = std::time(nullptr);
  const std::string line = fmt::format("{{\"at\":{}}}", now);
  check_refusals("fields: {at: timestamp}", {{line, "unit: seconds"}});
  CHECK(decode("fields: {at: {type: timestamp, unit: milliseconds}}", line).rows == Strings{line});

  const std::string in_seconds = "fields: {at: {type: timestamp, unit: seconds}}";
  CHECK(decode(in_seconds,
               "{\"at\":1769860800}\n{\"at\":1769860800.123}\n{\"at\":1769860800.0019}\n"
               "{\"at\":-0.5}\n{\"at\":\"2026-01-31T12:00:00Z\"}")
            .rows == Strings{"{\"at\":1769860800000}", "{\"at\":1769860800123}",
                             "{\"at\":1769860800001}", "{\"at\":-500}", "{\"at\":1769860800000}"});
  check_refusals(in_seconds, {{"{\"at\":1769860800000}", "seconds within the years"},
                              {"{\"at\":1e300}", "seconds within the years"},
                              {"{\"at\":true}", "a number of seconds"}});
}

TEST_CASE("json-decode agrees with the C library on random timestamps") {
  std::mt19937_64 dice(20);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the test repeats
  std::string input;
  Strings expected;
  for (int i = 0; i < 2000; ++i) {
    const auto seconds = static_cast<std::time_t>(dice() % 20'000'000'000) - 10'000'000'000;
    const int offset = static_cast<int>(dice() % 1681) - 840;
    const std::time_t local = seconds + std::time_t{60} * offset;
    std::tm parts{};
    std::array<char, 32> text{};
    REQUIRE(std::strftime(text.data(), text.size(), "%FT%T", gmtime_r(&local, &parts)) > 0);
    input += fmt::format("{{\"at\":\"{}.{:03}{}{:02}:{:02}\"}}\n", text.data(), i % 1000,
                         offset < 0 ? '-' : '+', std::abs(offset) / 60, std::abs(offset) % 60);
    expected.push_back(fmt::format("{{\"at\":{}}}", seconds * 1000 + i % 1000));
  }
  CHECK(decode("fields: {at: timestamp}", input).rows == expected);
}

TEST_CASE("json-decode passes over byte order marks, CRLF and blank lines") {
  const std::string mark = "\xef\xbb\xbf";
  const Decoded decoded = decode("fields: {n: integer}", mark + "{\"n\":1}\r\n\r\n \t\n" + mark +
                                                             "{\"n\":2}\r\r\n\n  {\"n\":3}");
  CHECK(decoded.rows == Strings{"{\"n\":1}", "{\"n\":2}", "{\"n\":3}"});
  CHECK(decoded.reasons.empty());
}

TEST_CASE("json-decode finds the text among several fields, also JSON inside JSON") {
  const auto [outer, inner] = GENERATE(table<std::string, std::string>(
      {{"line: any, value: {path: body, type: any?}", ""},
       {"value: {path: line, type: any}, body: any?", "field: body, "}}));
  const Result result = run_yaml(
      chain("t", {},
            {"id: in, className: file-lines, config: {path: '-'}",
             "id: outer, className: json-decode, config: {fields: {" + outer + "}}",
             "id: inner, className: json-decode, config: {" + inner + "fields: {n: integer}}",
             to_stdout}),
      {},
      {R"({"line":"x","body":"{\"n\":5}"})"
       "\n"
       R"({"line":"x","body":null})"
       "\n"
       R"({"line":"x","body":7})"});
  CHECK((result.out == "5\n" && result.status == 1));
  CHECK(count_of("] dropped ", result.err) == 1);
  CHECK_THAT(result.err, has("expected text, found integer"));
}

/// From the folder's file "in" to its file "out".
fs::path write_job(const Folder& folder, const std::string& fields, const std::string& more = {}) {
  return folder.write(
      "t.yaml",
      chain("t", {},
            {fmt::format("id: in, className: file-lines, config: {{path: '{}', follow: true}}",
                         (folder / "in").string()),
             "id: json, className: json-decode, config: {fields: {" + fields + "}}",
             fmt::format("id: out, className: file-sink, config: {{path: '{}'}}",
                         (folder / "out").string())},
            more));
}

Strings await_rows(const Folder& folder, std::size_t count) {
  eventually([&] { return lines_of(read_file(folder / "out")).size() >= count; });
  return lines_of(read_file(folder / "out"));
}

TEST_CASE("what json-decode refuses is a dead letter at once, and a replay decodes it again") {
  const std::string guarantee = GENERATE("guarantee: at-least-once", "guarantee: exactly-once");
  const Folder folder;
  // Bad lines at the very end of the input would look like an outage if they were failed.
  folder.write("in", "{\"n\":1}\n\n{\"n\":2.5}\nrubbish\n");
  Daemon daemon;
  daemon.submit(write_job(folder, "n: integer", guarantee));
  const auto await_letters = [&](int count) {
    return daemon.await("t", [count](const json& now) {
      return now["deadLetters"] == count && now["state"] == "active";
    });
  };
  const json status = await_letters(2);
  CHECK((status["givenUp"] == 2 && status["restarts"] == 0));
  daemon.restart(SIGKILL);
  await_letters(2);
  const json letter = json::parse(lines_of(daemon.call({"dead-letters", "t", "--json"}).out).at(0));
  CHECK(letter["component"] == "json");
  CHECK(letter["values"] == json::array({"{\"n\":2.5}"}));
  CHECK(letter["position"] == (folder / "in:3").string());
  CHECK_THAT(letter["error"], has("found the number 2.5"));

  daemon.submit(write_job(folder, "n: double", guarantee), {"--replace"});
  CHECK(daemon.ask({"dead-letters", "t", "--replay"})["replaying"] == 2);
  CHECK(await_rows(folder, 2) == Strings{"1", "2.5"});
  await_letters(1);
  CHECK_THAT(daemon.call({"dead-letters", "t"}).out, has("rubbish"));
}

TEST_CASE("the order of fields outlasts a pack, a rebalance and a restart, and is a change") {
  const Folder folder;
  const std::string line = "{\"a\":1,\"m\":2,\"z\":3}\n";
  folder.write("in", line);
  const fs::path zip = folder / "t.zip";
  run_checked(command({"pack", write_job(folder, "z: any, a: any, m: any"), "-o", zip}));
  Daemon daemon;
  daemon.submit(zip);
  CHECK(await_rows(folder, 1) == Strings{"3\t1\t2"});
  CHECK(daemon.submit(folder / "t.yaml", {"--replace"})["changed"] == false);
  daemon.ask({"rebalance", "t", "-e", "json=2"});
  daemon.restart(SIGTERM);
  std::ofstream(folder / "in", std::ios::app) << line;
  CHECK(await_rows(folder, 2).back() == "3\t1\t2");

  daemon.submit(folder / "t.yaml", {"--replace"});
  CHECK(daemon.submit(write_job(folder, "m: any, z: any, a: any"), {"--replace"})["changed"] ==
        true);
  std::ofstream(folder / "in", std::ios::app) << line;
  CHECK(await_rows(folder, 3).back() == "2\t3\t1");
}

TEST_CASE("only a worker that uses json-decode loads simdjson") {
  const Folder folder;
  folder.write("in", "");
  const Daemon daemon;
  const auto libraries = [&] {
    const json status = daemon.await("t", [](const json& now) { return now["state"] == "active"; });
    return read_file(fmt::format("/proc/{}/maps", status["pid"].get<int>()));
  };
  daemon.submit(write_job(folder, "n: any"));
  CHECK_THAT(libraries(), has("libsimdjson"));
  const std::string spout =
      fmt::format("id: in, className: file-lines, config: {{path: '{}', follow: true}}",
                  (folder / "in").c_str());
  daemon.submit(folder.write("t.yaml", chain("t", {}, {spout, "id: log"})),
                {"--replace", "--fresh"});
  CHECK_THAT(libraries(), has("libbulkhead-builtins") && !has("libsimdjson"));
}

}  // namespace
}  // namespace bulkhead::test::json_decode_test

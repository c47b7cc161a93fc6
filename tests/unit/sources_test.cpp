// Folders, includes and documents.
#include "config/sources.hpp"

#include <nlohmann/json.hpp>

#include "config/node_json.hpp"
#include "config/secrets.hpp"
#include "config/yaml.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"

namespace bulkhead::config {
namespace {

std::string read_as_json(const test::Folder& folder, const Limits& limits = {}) {
  Diagnostics faults;
  const Sources sources =
      read_sources(folder.path(), "topology.yaml", {{"env", "prod"}}, limits, faults);
  faults.raise();
  CHECK(encode(parse_yaml(sources.text, "t", {})) == encode(sources.root));
  return encode(sources.root).dump();
}

TEST_CASE("a folder's files and documents merge, apart from hidden, built and attached ones") {
  const test::Folder folder;
  folder.write("job.yaml",
               "name: t\nbundle: {files: {d: data.yaml}, packages: res}\n---\nbolts: [a]");
  folder.write("more/deep.yml", "bolts: [b]");
  for (const char* skipped : {"data.yaml", "res/x.yaml", ".git/x.yaml", "out/x.yaml", "x.txt"}) {
    folder.write(skipped, "]: not YAML [");
  }
  folder.write("out/CMakeCache.txt", "");
  CHECK(read_as_json(folder) ==
        R"({"bolts":["a","b"],"bundle":{"files":{"d":"data.yaml"},"packages":"res"},"name":"t"})");
  folder.write("other.yaml", "\nname: u");
  CHECK_THROWS_WITH(
      read_as_json(folder),
      has("other.yaml:2:7: error: a second value for \"name\"") && has("job.yaml:1:7"));
}

TEST_CASE("topology.yaml means itself and its includes, which nest and are read once") {
  const test::Folder folder;
  folder.write("topology.yaml", R"(
includes: [parts/a.yaml, {file: "${env}.yaml", override: true}]
config: {own: 1, tuned: 1, list: [1]}
bolts: [{id: x, parallelism: 1}])");
  folder.write("parts/a.yaml", "includes: [b.yaml]\nconfig: {own: 2, added: 2, list: [2]}");
  folder.write("parts/b.yaml", "bolts: [{id: y}]");
  folder.write("prod.yaml", "includes: parts/b.yaml\nconfig: {tuned: 3}\nbolts: [{id: x}]");
  folder.write("unrelated.yaml", "name: no");
  CHECK(read_as_json(folder) == R"({"bolts":[{"id":"x"},{"id":"y"}],)"
                                R"("config":{"added":2,"list":[1],"own":1,"tuned":3}})");
}

TEST_CASE("each fault of a folder or an include is named") {
  const test::Folder folder;
  CHECK_THROWS_WITH(read_as_json(folder), has("holds no .yaml or .yml file"));
  folder.write("topology.yaml", "includes: [a.yaml]");
  CHECK_THROWS_WITH(read_as_json(folder), has("topology.yaml:1:12: error: there is no file"));
  folder.write("a.yaml", "includes: [topology.yaml]");
  CHECK_THROWS_WITH(read_as_json(folder), has("cycle: topology.yaml -> a.yaml -> topology.yaml"));
  CHECK_THROWS_WITH(read_as_json(folder, Limits::with({"yaml-bytes=30"})), has("yaml-bytes=30"));
  folder.write("a.yaml", "includes: [{file: topology.yaml, resource: true}]");
  CHECK_THROWS_WITH(read_as_json(folder), has("only makes sense on a JVM"));
}

TEST_CASE("a secret travels as its name, and is filled in from its file") {
  Diagnostics faults;
  Node written = parse_yaml("url: u:${SECRET-db}@$${SECRET-db}", "t", {});
  substitute(written, {}, faults);
  Node root = decode(encode(written));
  const test::Folder folder;
  CHECK_THROWS_WITH(read_secrets(root, {}), has("--secrets-dir"));
  CHECK_THROWS_WITH(read_secrets(root, folder.path()), has("${SECRET-db}") && has("No such file"));
  folder.write("db", "0123 x\r\n");
  const Secrets secrets = read_secrets(root, folder.path());
  reveal(root, secrets);
  CHECK(root.items[0].text == "u:0123 x@${SECRET-db}");
  CHECK(conceal_within({{"0123 x", {"0123 x", 1}}}, masks_of(secrets)).dump() ==
        R"({"${SECRET-db}":["${SECRET-db}",1]})");
  CHECK(conceal("a 0123 x b", masks_of(secrets)) == "a ${SECRET-db} b");
  CHECK(conceal("abcd-more", masks_of({{"a", "abcd"}, {"b", "first\r\nabcd-more\r\nlast"}})) ==
        "${SECRET-b}");
}

TEST_CASE("masking leaves common words and parts of longer words, and finds escaped values") {
  const Masks masks{{"ENV-A", "true"},   {"ENV-B", "Prod"},         {"ENV-C", "port"},
                    {"ENV-D", "1234"},   {"ENV-E", "pa\"ss\\word"}, {"ENV-F", "ENV-"},
                    {"ENV-G", "hunter2"}};
  for (const char* text : {"true in Prod", "an important report", "offset 912345"})
    CHECK(conceal(text, masks) == text);
  CHECK(conceal("port=1234, xhunter2x", masks) == "${ENV-C}=${ENV-D}, x${ENV-G}x");
  CHECK(conceal(R"(pa"ss\word {"p":"pa\"ss\\word"})", masks) == R"(${ENV-E} {"p":"${ENV-E}"})");
  CHECK(conceal("<abcdefgh-ijklmnop>", {{"a", "abcdefgh-ij"}, {"b", "gh-ijklmnop"}}) ==
        "<${a}${b}>");
}

}  // namespace
}  // namespace bulkhead::config

#include "daemon/bundle/manifest.hpp"

#include <nlohmann/json.hpp>

#include "tests/support/catch.hpp"

namespace bulkhead::bundle {
namespace {

using nlohmann::json;

// Format 1, as it is stored. Every later release must read it.
const json stored = json::parse(R"({
  "format": 1, "machine": "x86_64", "attachments": {"geo": "_files/geo/geo.db"},
  "files": [
    {"path": "_files/geo/geo.db", "size": 3, "executable": false,
     "sha256": "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"},
    {"path": "_lib/default/libx.so", "size": 0, "executable": false,
     "sha256": "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"}],
  "namespaces": [{"name": "default", "exclude": ["libcuda.so*"], "libraries": [
    {"name": "libx.so", "use": "plugin", "path": "_lib/default/libx.so", "neededBy": [],
     "glibc": "2.34", "executableStack": false}]}]})");

Manifest with(const std::string& pointer, const json& value) {
  json changed = stored;
  changed[json::json_pointer(pointer)] = value;
  return decode_manifest(changed, {});
}

TEST_CASE("a manifest of format 1 is read whole") {
  CHECK(encode(decode_manifest(stored, {})) == stored);
}

TEST_CASE("a digest is SHA-256") {
  Hasher hasher;
  hasher.add("abc");
  CHECK(hasher.finish() == stored["files"][0]["sha256"].get<std::string>());
}

TEST_CASE("a name that could leave the bundle is refused") {
  const std::string path = GENERATE("../x", "a/../../x", "a/..", "/etc/x", "", ".", "a//b", "a/");
  CHECK_THROWS_WITH(with("/files/0/path", path), has("must be relative"));
  CHECK_THROWS_WITH(with("/attachments/geo", path), has("must be relative"));
}

TEST_CASE("each fault of a manifest is named") {
  CHECK_THROWS_WITH(with("/files/0/path", std::string("a\0b", 3)), has("must be relative"));
  CHECK_THROWS_WITH(with("/files/0/path", "_lib/default/libx.so"), has("twice"));
  CHECK_THROWS_WITH(with("/files/0/path", "_lib"), has("both as a file and as a folder"));
  CHECK_THROWS_WITH(with("/files/0/sha256", "../../token"), has("no valid SHA-256"));
  CHECK_THROWS_WITH(with("/files/0/size", -1), has("no whole number"));
  CHECK_THROWS_WITH(with("/files/0/size", ~0ULL), has("bundle-bytes"));
  CHECK_THROWS_WITH(with("/files", "none"), has("malformed manifest"));
  CHECK_THROWS_WITH(with("/format", 3), has("has format 3, and this release reads up to format 2"));
  CHECK_THROWS_WITH(with("/namespaces/0/libraries/0/path", "/lib/libx.so"), has("lacks the file"));
  CHECK_THROWS_WITH(decode_manifest(stored, config::Limits::with({"bundle-files=1"})),
                    has("bundle-files=1"));
}

TEST_CASE("a bundle for another processor is refused") {
  CHECK_THROWS_WITH(check_against_node(with("/machine", "s390x")),
                    has("built for s390x, and this node is " + this_machine()));
}

}  // namespace
}  // namespace bulkhead::bundle

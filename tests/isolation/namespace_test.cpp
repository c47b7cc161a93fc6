#include "tests/isolation/together.hpp"
#include "tests/support/catch.hpp"

namespace bulkhead::test {
namespace {

const std::array<std::string, 2> zlib_users{"libzlib-user-one.so", "libzlib-user-two.so"};

std::string first_word(const std::string& text) { return text.substr(0, text.find(' ')); }

TEST_CASE("two topologies and their worker each call their own build of one soname") {
  REQUIRE_THAT(run_checked({"ldd", prefix() / "bin/bulkhead-worker"}), has("libz.so.1"));
  const auto [result, rows] = run_together(zlib_users, "zlib-user");
  REQUIRE(rows[0].size() == 6);
  const std::string process = rows[0][0].substr(3);
  CHECK(rows[0] == Strings(6, "one" + process));
  CHECK(rows[1] == Strings(6, "two" + process));
  CHECK(result.status == 0);
}

TEST_CASE("with plain dlopen, both get the worker's build instead") {
  const auto [result, rows] =
      run_together(zlib_users, "zlib-user", 1, {}, command({"run", "--no-isolation"}));
  REQUIRE(result.status == 0);
  CHECK(rows[0] == rows[1]);
  CHECK(first_word(rows[0].at(0)).starts_with("1."));
}

TEST_CASE("the bundle beats the node's LD_LIBRARY_PATH and the builder's RUNPATH") {
  const Daemon daemon({}, {"env", "LD_LIBRARY_PATH=" + plugin("a").string()});
  const Folder folder;
  daemon.submit(
      folder.write("t.yaml", chain("t", {"libnumbers.so", "libchain-user.so"},
                                   {"id: numbers, config: {stay: true}", "id: chain-user"})));
  int bundled = 0;
  for (const json& library : daemon.ask({"libs", "t"})) {
    if (library["source"] == "glibc") continue;
    CHECK_THAT(library["path"], has(daemon.state() / "bundles"));
    ++bundled;
  }
  CHECK(bundled == 6);
}

std::string with_namespaces(const std::string& bolt) {
  const auto listing = [](const std::string& library) {
    return json{plugin(library), plugin("libnumbers.so")}.dump();
  };
  return chain("t", {},
               {"id: numbers", "id: new, className: " + bolt,
                "id: old, namespace: legacy, className: " + bolt, to_stdout},
               "bundle: {libraries: " + listing(zlib_users[0]) +
                   ", namespaces: {legacy: {libraries: " + listing(zlib_users[1]) + "}}}") +
         "  - {from: new, to: out}\n";
}

TEST_CASE("two bolts of one topology use conflicting libraries, on one thread") {
  const Strings versions = sorted_lines(run_yaml(with_namespaces("zlib-user")).out);
  REQUIRE(versions.size() == 2);
  CHECK((first_word(versions[0]) == "one" && first_word(versions[1]) == "two"));
  const Strings threads = lines_of(run_yaml(with_namespaces("thread-id")).out);
  REQUIRE(threads.size() == 2);
  CHECK(threads[0] == threads[1]);
}

TEST_CASE("a tuple between two namespaces is a function call") {
  const std::string probes = json{plugin("libprobes.so"), plugin("libnumbers.so")}.dump();
  const Result result = run_yaml(chain(
      "t", {},
      {"id: numbers", "id: outer, className: context-probe",
       "id: inner, className: context-probe, namespace: other"},
      "bundle: {libraries: " + probes + ", namespaces: {other: {libraries: " + probes + "}}}"));
  const std::size_t inner = result.err.find("after the emit as|t|other|inner|execute");
  CHECK(result.err.find("before the emit as|t|default|outer|execute") < inner);
  CHECK(inner < result.err.find("after the emit as|t|default|outer|execute"));
}

TEST_CASE("a run without isolation refuses namespaces") {
  CHECK_THAT(run_yaml(with_namespaces("zlib-user"), {"--no-isolation"}).err,
             has("has bundle.namespaces, which --no-isolation cannot"));
}

TEST_CASE("fifteen namespaces with jemalloc fit in a worker, and a sixteenth is refused") {
  const Folder folder;
  Strings arguments{"run"};
  const auto add = [&](int i) {
    const std::string name = "t" + std::to_string(i);
    arguments.push_back(folder.write(
        name + ".yaml", chain(name, {"libraries/libexercise-jemalloc.so", "libnumbers.so"},
                              {"id: numbers", "id: exercise", to_stdout})));
  };
  for (int i = 0; i < 14; ++i) add(i);
  const Result result = bulkhead(arguments);
  CAPTURE(result.err);
  CHECK((result.status == 0 && lines_of(result.out).size() == 14));
  add(14);
  CHECK_THAT(
      bulkhead(arguments).err,
      has("would need 16 linker namespaces at once (one for the built-ins), and glibc allows 15"));
}

TEST_CASE("a library that a topology takes from the node is a warning, unless it is excluded") {
  const Daemon daemon({}, {"env", "OPEN_LIBRARY=libzstd.so.1"});
  const Folder folder;
  const std::string listed = json{plugin("libnumbers.so"), plugin("libopener.so")}.dump();
  for (const std::string source : {"node", "excluded"}) {
    daemon.submit(folder.write(
        "t.yaml", chain(source, {}, {"id: numbers, config: {stay: true}", "id: opener"},
                        "bundle: {libraries: " + listed +
                            (source == "node" ? "}" : ", exclude: 'libzstd*'}"))));
    CHECK(eventually([&] {
      const json last = daemon.ask({"libs", source}).back();
      return last["name"] == "libzstd.so.1" && last["source"] == source;
    }));
    const std::size_t warnings = source == "node" ? 1 : 0;
    CHECK(count_of("libzstd.so.1 came from this node and not from the bundle",
                   daemon.log(source)) == warnings);
    CHECK(count_of("warning:", daemon.call({"libs", source}).err) == warnings);
  }
}

}  // namespace
}  // namespace bulkhead::test

// What `bundle:` takes along, seen from a topology whose sources are gone.
#include <csignal>
#include <map>

#include "tests/support/catch.hpp"
#include "tests/support/daemon.hpp"

namespace bulkhead::test {
namespace {

const std::string to_file = "id: out, className: file-sink, config: {path: out}";

/// Packs the project, deletes it, and returns what the topology "t" writes under run and submit.
std::string output_without_sources(const Folder& project) {
  const Folder elsewhere;
  run_checked(command({"pack", project.path(), "-o", elsewhere / "t.zip"}));
  fs::remove_all(project.path());
  run_checked(command({"check", "t.zip"}), {.folder = elsewhere.path()});
  CHECK_FALSE(fs::exists(elsewhere / "out"));
  run_checked(command({"run", "t.zip"}), {.folder = elsewhere.path()});
  const Daemon daemon;
  daemon.submit(elsewhere / "t.zip");
  daemon.ask({"wait", "t"});
  CHECK(read_file(daemon.state() / "data/t/out") == read_file(elsewhere / "out"));
  return read_file(elsewhere / "out");
}

std::map<std::string, json> libraries_of(const fs::path& path) {
  std::map<std::string, json> by_name;
  for (const json& library : json::parse(run_checked(command({"libs", path, "--json"})))) {
    by_name[library["namespace"].get<std::string>() + '/' + library["name"].get<std::string>()] =
        library;
  }
  return by_name;
}

TEST_CASE("a plugin that needs A, which needs B, runs after its build tree is deleted") {
  const Folder project;
  const Launch here{.folder = project.path()};
  const fs::path sources = source_dir() / "tests/plugins/closure";
  fs::create_directory(project / "build");
  const std::string search = "-Wl,-rpath," + (project / "build").string();
  run_checked({"cc", "-shared", "-fPIC", "-DOWN=b", sources / "link.c", "-o", "build/libb.so"},
              here);
  run_checked({"cc", "-shared", "-fPIC", "-DOWN=a", "-DNEXT=b", sources / "link.c", "-o",
               "build/liba.so", "-Lbuild", "-lb", search},
              here);
  run_checked({"g++", "-std=c++17", "-shared", "-fPIC", "-I", prefix() / "include",
               sources / "chain_user.cpp", "-o", "build/libx.so", "-Lbuild", "-la", search},
              here);
  project.write("topology.yaml", chain("t", {"libnumbers.so", project / "build/libx.so"},
                                       {"id: numbers", "id: chain-user", to_file}));

  auto libraries = libraries_of(project.path());
  CHECK(libraries["default/libb.so"]["neededBy"] == json{"liba.so"});
  CHECK(libraries["default/libb.so"]["path"] == (project / "build/libb.so").string());
  CHECK(libraries["default/libstdc++.so.6"]["source"] == "bundle");
  CHECK(libraries["default/libc.so.6"]["source"] == "glibc");
  CHECK(output_without_sources(project) == "a b\n");
}

TEST_CASE("a package keeps its layout, so a library that a plugin opens beside itself is found") {
  const Folder project;
  project.copy(plugin("libnumbers.so"), "plugins/libnumbers.so");
  project.copy(plugin("libopener.so"), "plugins/deep/er/libopener.so");
  project.copy(plugin("a/liba.so"), "plugins/deep/er/liba.so.1");
  fs::create_symlink("liba.so.1", project / "plugins/deep/er/liba.so");
  project.write("topology.yaml", chain("t", {}, {"id: numbers", "id: opener", to_file},
                                       "bundle: {packages: [plugins]}"));
  auto libraries = libraries_of(project.path());
  CHECK(libraries["default/liba.so"]["use"] == "on-demand");
  CHECK(libraries["default/libb.so"]["source"] == "bundle");
  CHECK(output_without_sources(project) == "a b\n");
}

TEST_CASE("resources keep their paths and run bits, and are read-only on the node") {
  const Folder project;
  project.write("resources/dé jà/data.txt", "same");
  fs::permissions(project.write("resources/run.sh", "same"), fs::perms::owner_all);
  project.write("topology.yaml", chain("t", {}, {"id: numbers, config: {stay: true}", "id: log"},
                                       "bundle: {packages: [resources/], libraries: [" +
                                           plugin("libnumbers.so").string() + "]}"));
  const Folder elsewhere;
  run_checked(command({"pack", project.path(), "-o", elsewhere / "t.zip"}),
              {.environment = {"LC_ALL=C"}});
  const Daemon daemon;
  daemon.submit(elsewhere / "t.zip");
  const fs::path root = *fs::directory_iterator(daemon.state() / "bundles");
  const auto owner_may = [](const fs::path& file) {
    return fs::status(file).permissions() & fs::perms::owner_all;
  };
  CHECK(read_file(root / "resources/dé jà/data.txt") == "same");
  CHECK(owner_may(root / "resources/dé jà/data.txt") == fs::perms::owner_read);
  CHECK(owner_may(root / "resources/run.sh") == (fs::perms::owner_read | fs::perms::owner_exec));
}

TEST_CASE("an attached file or folder is found by its id") {
  const Folder project;
  project.write("data/geo.txt", "from a file\n");
  project.write("models/v1/weights", "from a folder\n");
  project.copy(plugin("libnumbers.so"), "libnumbers.so");
  project.copy(plugin("libprobes.so"), "libprobes.so");
  const auto [settings, expected] = GENERATE(table<std::string, std::string>(
      {{"id: geo", "from a file\n"}, {"id: models, below: v1/weights", "from a folder\n"}}));
  project.write(
      "topology.yaml",
      chain("t", {}, {"id: numbers", "id: attachment, config: {" + settings + "}", to_file},
            "bundle: {files: {geo: data/geo.txt, models: models}}"));
  CHECK(output_without_sources(project) == expected);
}

TEST_CASE("searchPaths finds a library, and an excluded one has to be on the node") {
  const Folder project;
  const auto with = [&](const std::string& key) {
    const std::string listed =
        json{plugin("libnumbers.so"), plugin("libmissing-library.so")}.dump();
    return project.write("t.yaml", chain("t", {}, {"id: numbers", "id: log"},
                                         "bundle: {libraries: " + listed + ", " + key + "}"));
  };
  CHECK(libraries_of(with("searchPaths: [" + plugin("a").string() +
                          "]"))["default/liba.so"]["path"] == plugin("a/liba.so").string());

  const fs::path excluding = with("exclude: ['liba.*', 'libstdc++*']");
  CHECK(libraries_of(excluding)["default/libstdc++.so.6"]["source"] == "excluded");
  const Daemon bare;
  CHECK_THAT(bare.call({"submit", excluding}).err,
             has("needs liba.so, which is excluded from the bundle and is not on this node"));
  CHECK(bare.ask({"repo", "list"})["files"].empty());
  const Daemon equipped({}, {"env", "LD_LIBRARY_PATH=" + plugin("a").string()});
  CHECK(equipped.submit(excluding)["uploadedFiles"] == 3);
}

TEST_CASE(
    "the scan takes only libraries with a class that the topology names, and what they need") {
  const Folder project;
  project.copy(plugin("libnumbers.so"), "build/libnumbers.so");
  project.copy(plugin("libzlib-user-one.so"), "build/sub/libnew.so");
  project.copy(plugin("libzlib-user-two.so"), "old/libold.so");
  project.copy(plugin("libzlib-user-two.so"), ".cache/libhidden.so");
  project.copy(plugin("libprobes.so"), "build/libunused.so");
  project.write("build/libscript.so", "not ELF");
  const auto naming = [&](const std::string& bolt, const std::string& bundle) {
    return project.write("t.yaml", chain("t", {}, {"id: numbers", bolt}, bundle));
  };
  const std::string set_aside = "bundle: {namespaces: {old: {libraries: [old/libold.so]}}}";
  Strings bundled;
  for (const auto& [name, library] : libraries_of(naming("id: zlib-user", set_aside))) {
    if (library["source"] == "bundle" && name.starts_with("default/"))
      bundled.push_back(fs::path(library["path"]).filename());
  }
  std::ranges::sort(bundled);
  CHECK(bundled ==
        Strings{"libgcc_s.so.1", "libnew.so", "libnumbers.so", "libstdc++.so.6", "libz.so.1"});
  CHECK_THAT(bulkhead({"run", naming("id: zlib-user", "")}).err,
             has("class \"zlib-user\" is in both"));
  CHECK_THAT(bulkhead({"run", naming("id: misbehav", set_aside)}).err,
             has("did you mean \"misbehave\" (libunused.so)?"));
}

TEST_CASE("a link out of the bundle, a loop of links and a pipe are refused") {
  const Folder project;
  project.write("secret", "not for the node");
  project.write("resources/data", "");
  const fs::path yaml =
      project.write("t.yaml", chain("t", {}, {"id: file-lines, config: {path: x}", "id: log"},
                                    "bundle: {packages: [resources]}"));
  const auto [target, message] =
      GENERATE(table<std::string, std::string>({{"../secret", "is outside the bundle"},
                                                {".", "a link to a folder that holds it"},
                                                {"nowhere", "No such file"},
                                                {"", "neither a file nor a folder"}}));
  if (target.empty()) {
    run_checked({"mkfifo", project / "resources/odd"});
  } else {
    fs::create_symlink(target, project / "resources/odd");
  }
  const Result result = bulkhead({"pack", yaml, "-o", project / "t.zip"});
  CHECK(result.status == 1);
  CHECK_THAT(result.err, has("resources/odd") && has(message));
  CHECK_FALSE(fs::exists(project / "t.zip"));
}

TEST_CASE("a bundle over a limit is refused by the client, and by the daemon before any upload") {
  const Folder project;
  project.fill("resources/huge", 5ULL << 30);
  const fs::path yaml =
      project.write("t.yaml", chain("t", {}, {"id: file-lines, config: {path: x}", "id: log"},
                                    "bundle: {packages: [resources]}"));
  CHECK_THAT(bulkhead({"run", yaml}).err, has("over the limit bundle-bytes=4294967296"));
  project.fill("resources/huge", 2000);
  const Daemon daemon({"--limit", "bundle-bytes=1000"});
  CHECK_THAT(daemon.call({"submit", yaml}).err, has("over the limit bundle-bytes=1000"));
  CHECK(daemon.ask({"repo", "list"})["files"].empty());
}

TEST_CASE("a package may hold two modules of one name") {
  const Folder project;
  for (const std::string name : {"a", "b"}) {
    fs::create_directories(project / "py" / name);
    run_checked({"cc", "-shared", "-x", "c", "-", "-o", project / "py" / name / "_fast.so"},
                {.input = "int " + name + ";"});
  }
  project.write("topology.yaml",
                chain("t", {}, {"id: file-lines, config: {path: /dev/null}", to_file},
                      "bundle: {packages: py}"));
  CHECK(output_without_sources(project).empty());
}

TEST_CASE("an interrupted pack leaves nothing behind") {
  const Folder project;
  const Folder output;
  project.fill("data", 200 << 20);
  project.write("topology.yaml", chain("t", {}, {"id: file-lines, config: {path: x}", to_file},
                                       "bundle: {files: {d: data}}"));
  Process packing(command({"pack", project.path(), "-o", output / "t.zip"}));
  REQUIRE(eventually([&] { return !fs::is_empty(output.path()); }));
  packing.signal(SIGTERM);
  CHECK(packing.wait().status == 128 + SIGTERM);
  CHECK(fs::is_empty(output.path()));
}

TEST_CASE("a zip is accepted whichever Unicode form its file names have") {
  const Folder project;
  const std::string composed = "caf\xC3\xA9";
  const std::string decomposed = "cafe\xCC\x81";
  project.write("words/" + decomposed, "two code points");
  project.write("words/" + composed, "one code point");
  project.write("topology.yaml",
                chain("t", {}, {"id: file-lines, config: {path: /dev/null}", "id: log"},
                      "bundle: {files: {words: words}}"));
  const Folder elsewhere;
  run_checked(command({"pack", project.path(), "-o", elsewhere / "t.zip"}));
  const Daemon daemon;
  daemon.submit(elsewhere / "t.zip");
  std::map<std::string, std::string> laid_out;
  for (const fs::path file : files_below(daemon.state() / "bundles"))
    laid_out[file.filename()] = read_file(daemon.state() / "bundles" / file);
  CHECK(laid_out[decomposed] == "two code points");
  CHECK(laid_out[composed] == "one code point");
}

}  // namespace
}  // namespace bulkhead::test

// Packed bundles: making them, and refusing those that were tampered with.
#include <archive.h>
#include <archive_entry.h>

#include "daemon/bundle/manifest.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/daemon.hpp"

namespace bulkhead::test {
namespace {

const std::string counting = "id: numbers, parallelism: '${tasks}', config: {count: '${count}'}";

void write_project(const Folder& project) {
  project.copy(plugin("libnumbers.so"), "plugins/libnumbers.so");
  project.write("plugins/b.txt", "b");
  project.write("plugins/a/a.txt", "a");
  project.write("topology.yaml",
                chain("t", {}, {counting, to_stdout}, "bundle: {packages: [plugins]}"));
}

TEST_CASE("the same input gives the same zip anywhere, and other input another version") {
  const Folder first;
  const Folder second;
  const auto pack = [](const Folder& project, const std::string& zone) {
    return json::parse(
        run_checked(command({"pack", ".", "-o", "t.zip", "--json"}),
                    {.folder = project.path(), .environment = {"TZ=" + zone}}))["version"];
  };
  write_project(first);
  write_project(second);
  fs::last_write_time(second / "plugins/b.txt",
                      fs::file_time_type::clock::now() - std::chrono::hours(5000));
  fs::permissions(second / "plugins/b.txt", fs::perms::owner_read | fs::perms::owner_write);
  const json version = pack(first, "UTC");
  CHECK(pack(second, "XYZ+11") == version);
  CHECK((read_file(first / "t.zip") == read_file(second / "t.zip")));
  CHECK(lines_of(run_checked({"unzip", "-Z1", first / "t.zip"})) ==
        Strings{"manifest.json", "topology.yaml", "bundle/_lib/default/libgcc_s.so.1",
                "bundle/_lib/default/libstdc++.so.6", "bundle/plugins/a/a.txt",
                "bundle/plugins/b.txt", "bundle/plugins/libnumbers.so"});
  run_checked({"unzip", "-t", first / "t.zip"});
  second.write("plugins/b.txt", "B");
  CHECK(pack(second, "UTC") != version);
}

TEST_CASE("placeholders stay open in a zip, and other mistakes are caught") {
  const Folder project;
  write_project(project);
  run_checked(command({"pack", project.path(), "-o", project / "t.zip"}));
  CHECK(bulkhead({"run", project / "t.zip", "--set", "count=2", "--set", "tasks=1"}).out ==
        "0\n1\n");
  CHECK_THAT(bulkhead({"run", project / "t.zip", "--set", "tasks=1"}).err,
             has("t.zip/topology.yaml:4:") && has("--set count=VALUE"));
  CHECK_THAT(bulkhead({"pack", project.path(), "-o", project / "plugins/t.zip"}).err,
             has("part of its own input"));
  project.write("topology.yaml",
                chain("t", {}, {counting, "id: nonesuch"}, "bundle: {packages: [plugins]}"));
  CHECK_THAT(bulkhead({"pack", project.path(), "-o", project / "t.zip"}).err,
             has("no class \"nonesuch\""));
}

TEST_CASE("bulkhead_add_bundle packs again when an input changes, and only then") {
  const std::string generator = GENERATE("Ninja", "Unix Makefiles");
  const Folder project;
  project.copy(source_dir() / "docs/examples/c-plugin/upper.c", "upper.c");
  project.write("resources/a.txt", "one");
  project.write("topology.yaml",
                chain("t", {}, {"id: file-lines, config: {path: x}", "id: upper"},
                      "bundle: {libraries: ['${build}/libupper.so'], packages: [resources]}"));
  project.write(
      "CMakeLists.txt",
      "cmake_minimum_required(VERSION 3.22)\nproject(t C)\nfind_package(Bulkhead REQUIRED)\n"
      "bulkhead_add_plugin(upper upper.c)\ntarget_link_libraries(upper "
      "m)\nbulkhead_add_bundle(t)\n");
  run_checked({"cmake", "-S", project.path(), "-B", project / "out", "-G", generator,
               "-DCMAKE_PREFIX_PATH=" + prefix().string()});
  const auto packs = [&] {
    return count_of("packed ", run_checked({"cmake", "--build", project / "out"})) == 1;
  };
  CHECK(packs());
  CHECK_FALSE(packs());
  for (const std::string file :
       {"upper.c", "topology.yaml", "resources/a.txt", "resources/new.txt"}) {
    CAPTURE(file);
    // File times are coarser than the clock.
    REQUIRE(eventually([&] {
      return fs::last_write_time(project.write("clock", "x")) >
             fs::last_write_time(project / "out/t.zip");
    }));
    project.write(file, read_file(project / file) + '\n');
    CHECK(packs());
    CHECK_FALSE(packs());
  }
  fs::remove(project / "resources/a.txt");
  CHECK(packs());
  CHECK_THAT(run_checked({"unzip", "-Z1", project / "out/t.zip"}), has("new.txt") && !has("a.txt"));
}

struct Entry {
  std::string name;
  std::string content;
  bool is_link = false;
};

/// A zip whose manifest lists one file, "data" with the content "good", followed by `entries`.
fs::path forge(const Folder& folder, std::vector<Entry> entries, const std::string& listed,
               std::uint64_t size) {
  const bundle::Manifest manifest{
      .files = {{listed, size, false, bundle::digest_of(folder.write("good", "good"))}},
      .namespaces = {{"default"}}};
  entries.insert(
      entries.begin(),
      {{"manifest.json", encode(manifest).dump()},
       {"topology.yaml", chain("t", {}, {"id: file-lines, config: {path: '-'}", "id: log"})}});
  const std::unique_ptr<archive, int (*)(archive*)> zip(archive_write_new(), archive_write_free);
  archive_write_set_format_zip(zip.get());
  archive_write_open_filename(zip.get(), (folder / "t.zip").c_str());
  for (const Entry& entry : entries) {
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> header(archive_entry_new(),
                                                                          archive_entry_free);
    archive_entry_set_pathname(header.get(), entry.name.c_str());
    archive_entry_set_mode(header.get(), (entry.is_link ? AE_IFLNK : AE_IFREG) | 0644);
    archive_entry_set_size(header.get(),
                           entry.is_link ? 0 : static_cast<la_int64_t>(entry.content.size()));
    if (entry.is_link) archive_entry_set_symlink(header.get(), entry.content.c_str());
    archive_write_header(zip.get(), header.get());
    if (!entry.is_link) archive_write_data(zip.get(), entry.content.data(), entry.content.size());
  }
  return folder / "t.zip";
}

TEST_CASE("a zip that was tampered with is refused, and nothing of it stays") {
  const Folder folder;
  const Folder temporary;
  const auto running = [&](const std::vector<Entry>& entries, const std::string& listed = "data",
                           std::uint64_t size = 4) {
    const Result result = bulkhead({"run", forge(folder, entries, listed, size)},
                                   {.environment = {"TMPDIR=" + temporary.path().string()}});
    CHECK(fs::is_empty(temporary.path()));
    CHECK(result.status == (count_of("error: cannot use", result.err) == 1 ? 1 : 0));
    return result.err;
  };
  const Entry good{"bundle/data", "good"};
  CHECK_THAT(running({good}), has("finished"));
  CHECK_THAT(running({{"bundle/data", "evil"}}), has("should have 4 bytes with SHA-256"));
  CHECK_THAT(running({good, {"bundle/../../escaped", "evil"}}), has("must be relative"));
  CHECK_THAT(running({good, {(temporary / "escaped").string(), "evil"}}), has("must be relative"));
  CHECK_THAT(running({{"bundle/../escaped", "good"}}, "../escaped"), has("must be relative"));
  CHECK_THAT(running({{"bundle/data", folder / "good", true}}), has("is a link"));
  CHECK_THAT(running({good, good}), has("is repeated"));
  CHECK_THAT(running({}), has("\"bundle/data\" is missing"));
  CHECK_THAT(running({{"bundle/data", std::string(50 << 20, 'x')}}),
             has("expands past the 4 bytes"));
  CHECK_THAT(running({good}, "data", 5ULL << 30), has("over the limit bundle-bytes"));

  fs::resize_file(forge(folder, {good}, "data", 4), 300);
  CHECK_THAT(bulkhead({"run", folder / "t.zip"}).err, has("the zip is damaged"));
}

}  // namespace
}  // namespace bulkhead::test

// The closure, against what the dynamic loader itself finds.
#include "isolation/closure/closure.hpp"

#include <set>

#include "isolation/closure/system_libraries.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/daemon.hpp"

namespace bulkhead::test {
namespace {

using Paths = std::set<fs::path>;

/// Only for files that the tests made or the system installed, since this runs the loader on them.
Paths found_by_loader(const fs::path& library, const Launch& launch = {}) {
  Paths paths;
  for (const std::string& line : lines_of(run_checked({"ldd", library}, launch))) {
    const std::size_t start = line.find("=> ");
    const fs::path path =
        start == std::string::npos ? "" : line.substr(start + 3, line.rfind(" (") - start - 3);
    if (!path.empty() && !closure::is_glibc(path)) paths.insert(fs::weakly_canonical(path));
  }
  return paths;
}

Paths found_by_us(const fs::path& library) {
  Paths paths;
  for (const closure::Library& found : closure::resolve({library}, {})) {
    if (found.source == closure::Library::Source::found) paths.insert(fs::canonical(found.path));
  }
  return paths;
}

/// Builds small libraries whose function `name` returns its name and then what `next` does.
class Libraries : public Folder {
 public:
  fs::path build(const fs::path& file, const std::string& name, const std::string& next,
                 Strings flags = {}) const {
    fs::create_directories((path() / file).parent_path());
    flags.insert(flags.begin(),
                 {"cc", "-shared", "-fPIC", "-DOWN=" + name,
                  source_dir() / "tests/plugins/closure/link.c", "-o", file, "-Wl,--no-as-needed"});
    if (!next.empty()) flags.push_back("-DNEXT=" + next);
    run_checked(flags, {.folder = path()});
    return path() / file;
  }
};

const std::string rpath = "-Wl,--disable-new-dtags,-rpath,";
const std::string runpath = "-Wl,--enable-new-dtags,-rpath,";

TEST_CASE("the closure of the system's libraries is the loader's own") {
  const fs::path folder =
      closure::SystemLibraries().candidates("libstdc++.so.6").front().parent_path();
  int with_dependencies = 0;
  for (const fs::path& library : Paths(fs::directory_iterator(folder), {})) {
    if (count_of(".so.", library.filename().string()) == 0 || fs::is_symlink(library) ||
        closure::is_glibc(library))
      continue;
    CAPTURE(library);
    const Paths expected = found_by_loader(library);
    CHECK(found_by_us(library) == expected);
    if (!expected.empty() && ++with_dependencies == 150) break;
  }
  CHECK(with_dependencies >= 50);
}

TEST_CASE("an RPATH is inherited, and a RUNPATH is not") {
  const Libraries made;
  made.build("deps/libb.so", "b", "");
  made.build("deps/liba.so", "a", "b", {"-Ldeps", "-lb"});
  const fs::path inheriting =
      made.build("librpath.so", "top", "a", {"-Ldeps", "-la", rpath + "$ORIGIN/deps"});
  CHECK(found_by_us(inheriting) == Paths{made / "deps/liba.so", made / "deps/libb.so"});
  CHECK(found_by_us(inheriting) == found_by_loader(inheriting));
  const fs::path alone =
      made.build("librunpath.so", "top", "a", {"-Ldeps", "-la", runpath + "${ORIGIN}/deps"});
  CHECK_THROWS_WITH(found_by_us(alone), has("liba.so needs libb.so, which was not found"));
  CHECK(closure::resolve({alone}, {.folders = {made / "deps"}}).size() >= 3);
}

TEST_CASE("LD_LIBRARY_PATH comes after an RPATH and before a RUNPATH") {
  const Libraries made;
  made.build("built/liba.so", "a", "");
  made.build("variable/liba.so", "a", "");
  const std::string kind = GENERATE_COPY(rpath, runpath);
  const fs::path top =
      made.build("libtop.so", "top", "a", {"-Lbuilt", "-la", kind + "$ORIGIN/built"});
  const std::string folder = made / "variable";
  setenv("LD_LIBRARY_PATH", folder.c_str(), 1);
  CHECK(found_by_us(top) == Paths{made / (kind == rpath ? "built/liba.so" : "variable/liba.so")});
  CHECK(found_by_us(top) == found_by_loader(top));
  unsetenv("LD_LIBRARY_PATH");
}

TEST_CASE("a chain of links, a missing SONAME and a cycle resolve, pack and run") {
  const Libraries made;
  made.build("lib/libb.so", "b", "");
  made.build("store/liba.so.1.2.3", "a", "b",
             {"-Llib", "-lb", "-Wl,-soname,liba.so", runpath + "$ORIGIN"});
  fs::create_symlink("../store/liba.so.1.2.3", made / "lib/liba.so.1");
  fs::create_symlink("liba.so.1", made / "lib/liba.so");
  made.build("lib/libb.so", "b", "", {"-Llib", "-la", runpath + "$ORIGIN"});
  CHECK(found_by_us(made / "lib/liba.so") == Paths{made / "lib/libb.so"});

  const fs::path yaml =
      made.write("t.yaml", chain("t", {"libnumbers.so", "libchain-user.so", made / "lib/liba.so"},
                                 {"id: numbers", "id: chain-user", to_stdout}));
  CHECK(bulkhead({"run", yaml}).out == "a b\n");
  const Folder elsewhere;
  run_checked(command({"pack", yaml, "-o", elsewhere / "t.zip"}));
  fs::remove_all(made.path());
  CHECK(bulkhead({"run", elsewhere / "t.zip"}).out == "a b\n");
}

TEST_CASE("a needed library that is damaged is named") {
  const Libraries made;
  made.build("liba.so", "a", "");
  const fs::path top = made.build("libtop.so", "top", "a", {"-L.", "-la", runpath + "$ORIGIN"});
  fs::resize_file(made / "liba.so", 1000);
  CHECK_THROWS_WITH(found_by_us(top), has("liba.so is truncated or damaged"));
}

TEST_CASE("a library that is needed by its path is refused with a remedy") {
  const Libraries made;
  made.build("liba.so", "a", "");
  CHECK_THROWS_WITH(found_by_us(made.build("libtop.so", "top", "a", {"./liba.so"})),
                    has("-Wl,-soname"));
}

TEST_CASE("two files for one soname are an error that suggests namespaces") {
  const Result result =
      run_yaml(chain("t", {"libnumbers.so", "libzlib-user-one.so", "libzlib-user-two.so"},
                     {"id: numbers", "id: log"}));
  CHECK(result.status == 1);
  CHECK_THAT(result.err, has("two different files are libz.so.1") &&
                             has("needed by libzlib-user-one.so") &&
                             has("needed by libzlib-user-two.so") && has("bundle.namespaces"));
}

TEST_CASE("two sonames of one library draw a warning that names who needs each") {
  const Libraries made;
  Strings listed{"libnumbers.so"};
  for (const std::string soname : {"libssl.so.1.1", "libssl.so.3"}) {
    made.build(soname, "a", "", {"-Wl,-soname," + soname});
    listed.push_back(made.build("libneeds" + soname.substr(10) + ".so", "top", "a",
                                {soname, runpath + "$ORIGIN"}));
  }
  const Result result = run_yaml(chain("t", listed, {"id: numbers", "id: log"}));
  CHECK(result.status == 0);
  CHECK_THAT(result.err, has("warning: namespace \"default\" holds both libssl.so.1.1 (needed by "
                             "libneeds1.1.so) and libssl.so.3 (needed by libneeds3.so)"));
}

}  // namespace
}  // namespace bulkhead::test

// A topology "t" whose state is the list of the versions that have run on it.
#pragma once

#include <csignal>

#include "tests/support/catch.hpp"
#include "tests/support/daemon.hpp"

namespace bulkhead::test {

class Lineage : public Daemon {
 public:
  /// With `rewinds`, its spout can read its records again.
  explicit Lineage(bool rewinds = false, Strings wrapper = {}) : Daemon({}, std::move(wrapper)) {
    const std::string spout = rewinds ? "id: file-lines, config: {follow: true, path: '" +
                                            folder.write("in", "").string() + "'}"
                                      : "id: numbers, config: {stay: true}";
    folder.write(
        "topology.yaml",
        chain("t", {"libnumbers.so", "libstateful-one.so"},
              {spout, fmt::format("id: lineage, config: {{mark: '${{mark}}', folder: '{}'}}",
                                  folder.path().string())}));
  }

  /// The arguments that submit the version with that mark.
  [[nodiscard]] Strings submitting(const std::string& mark, const Strings& more = {}) const {
    Strings all{"submit", folder.path(), "--replace", "--set", "mark=" + mark};
    all.insert(all.end(), more.begin(), more.end());
    return all;
  }

  /// Starts a submit that would settle for long, and returns when its version is up.
  [[nodiscard]] std::unique_ptr<Process> begin_settling(const std::string& mark,
                                                        Strings more = {}) const {
    more.insert(more.end(), {"--settle", "10m"});
    auto client = std::make_unique<Process>(command(submitting(mark, more)), launch());
    REQUIRE(eventually([&] {
      const json all = ask({"list"});
      return !all.empty() && all[0]["settling"] == true && all[0]["state"] == "active";
    }));
    return client;
  }

  /// Has the version that is settling crash, and returns when that has been undone.
  void crash_while_settling() const {
    const json settling = await("t", [](const json& now) { return now["state"] == "active"; });
    REQUIRE(settling["settling"] == true);
    kill(settling["pid"], SIGKILL);
    REQUIRE(eventually([&] {
      const json all = ask({"list"});
      return all.empty() || (all[0]["settling"] == false && all[0]["state"] == "active");
    }));
  }

  /// The state that the running version has.
  [[nodiscard]] std::string marks() const {
    await("t", [](const json& now) { return now["state"] == "active"; });
    return read_file(folder / "marks");
  }

  [[nodiscard]] Strings causes_in_trash() const {
    Strings causes;
    for (const json& entry : ask({"trash", "list"})) causes.push_back(entry["cause"]);
    return causes;
  }

  Folder folder;
};

}  // namespace bulkhead::test

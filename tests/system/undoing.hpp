// A topology "t" that copies lines under a daemon, for changes that are undone.
#pragma once

#include "tests/support/daemon.hpp"

namespace bulkhead::test {

/// Copies the lines of `${in}` to the file "out" of the folder, exactly once.
inline fs::path write_copying(const Folder& folder, const std::string& mode = "append") {
  return folder.write("topology.yaml", fmt::format(R"(
name: t
guarantee: exactly-once
config: {{topology.checkpoint.interval.secs: 20ms, mark: "${{mark:-one}}"}}
spouts: [{{id: in, className: file-lines, config: {{path: "{0}/${{in}}", follow: true}}}}]
bolts: [{{id: out, className: file-sink, config: {{path: "{0}/out", mode: {1}}}}}]
streams: [{{from: in, to: out}}]
)",
                                                   folder.path().string(), mode));
}

inline bool comes_to_hold(const fs::path& file, const std::string& text) {
  return eventually([&] { return fs::exists(file) && read_file(file) == text; });
}

/// Returns its worker's pid.
inline int await_settling(const Daemon& daemon) {
  return daemon.await("t", [](const json& now) {
    return now["settling"] == true && now["state"] == "active";
  })["pid"];
}

}  // namespace bulkhead::test

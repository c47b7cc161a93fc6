// Two topologies in one worker, neither of which emits until both have started.
#pragma once

#include "tests/support/daemon.hpp"

namespace bulkhead::test {

struct Together {
  Result result;
  std::array<Strings, 2> rows;
};

/// Gives each `inputs` tuples for `bolt`, which runs as three tasks.
inline Together run_together(const std::array<std::string, 2>& libraries, const std::string& bolt,
                             int inputs = 6, Launch launch = {},
                             Strings arguments = command({"run"})) {
  const Folder folder;
  for (const int i : {0, 1}) {
    const std::string own = std::to_string(i);
    // The two libraries of a topology have to agree on their libstdc++.
    const std::string numbers =
        libraries.at(i).ends_with("-other.so") ? "libraries/libnumbers-other.so" : "libnumbers.so";
    const std::string spout = "id: numbers, config: {count: " + std::to_string(inputs) +
                              ", arrive: here" + own + ", gate: here" + std::to_string(1 - i) + "}";
    arguments.push_back(folder.write(
        own + ".yaml", chain("t" + own, {libraries.at(i), numbers},
                             {spout, "id: " + bolt + ", parallelism: 3",
                              "id: out, className: file-sink, config: {path: out" + own + "}"})));
  }
  launch.folder = folder.path();
  return {run(arguments, launch),
          {lines_of(read_file(folder / "out0")), lines_of(read_file(folder / "out1"))}};
}

}  // namespace bulkhead::test

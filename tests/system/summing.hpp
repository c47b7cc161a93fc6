// Numbered lines through keyed state to a file, and a check of that file.
#pragma once

#include <fstream>
#include <sstream>

#include "tests/support/catch.hpp"
#include "tests/support/daemon.hpp"

namespace bulkhead::test {

inline void append_numbers(const fs::path& file, std::int64_t from, std::int64_t end) {
  std::ofstream out(file, std::ios::app);
  for (std::int64_t n = from; n < end; ++n) out << n << '\n';
}

/// Its placeholders all have defaults. It reads the file "in" of the folder, and writes "out".
inline fs::path write_summing(const Folder& folder) {
  return folder.write("topology.yaml", fmt::format(R"(
name: t
guarantee: ${{guarantee:-exactly-once}}
config: {{topology.checkpoint.interval.secs: "${{interval:-20ms}}", topology.restart.delay.secs: 1ms,
         topology.restart.limit: "${{restarts:-1000}}"}}
bundle: {{libraries: ["{0}/libstateful-${{version:-one}}.so"]}}
spouts: [{{id: in, className: file-lines, config: {{path: "{1}/in", follow: "${{follow:-true}}"}}}}]
bolts:
  - {{id: keyed, config: {{stride: "${{stride:-0}}", broken: "${{broken:-no}}", fragile: "${{fragile:-no}}"}}}}
  - {{id: "${{id:-sum}}", className: summing, parallelism: 2, config: {{retyped: "${{retyped:-no}}"}}}}
  - {{id: out, className: file-sink, config: {{path: "{1}/out"}}}}
streams:
  - {{from: in, to: keyed}}
  - {{from: keyed, to: "${{id:-sum}}", grouping: {{type: FIELDS, args: ["${{key:-key}}"]}}}}
  - {{from: "${{id:-sum}}", to: out}}
)",
                                                   plugin("").string(), folder.path().string()));
}

struct Audit {
  std::int64_t missing = 0;
  std::int64_t repeated = 0;
  std::int64_t too_low = 0;  ///< rows whose count has lost something
  std::int64_t inexact = 0;

  Audit(const Folder& folder, std::int64_t end) {
    std::vector<int> seen(end);
    std::istringstream rows(read_file(folder / "out"));
    for (std::int64_t n = 0, count = 0, sum = 0; rows >> n >> count >> sum;) {
      const std::int64_t due = n / 100 + 1;
      repeated += seen.at(n)++ > 0 ? 1 : 0;
      too_low += count < due ? 1 : 0;
      inexact += count != due || sum != due * (n % 100 + n) / 2 ? 1 : 0;
    }
    missing = std::ranges::count(seen, 0);
  }
};

inline void check_exact(const Folder& folder, std::int64_t end) {
  CHECK(eventually([&] { return Audit(folder, end).missing == 0; }));
  const Audit audit(folder, end);
  CHECK(audit.repeated == 0);
  CHECK(audit.inexact == 0);
}

}  // namespace bulkhead::test

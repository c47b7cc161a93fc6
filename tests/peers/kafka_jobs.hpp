// Topologies with the Kafka built-ins, and audits of what they have written.
#pragma once

#include "tests/peers/servers.hpp"

namespace bulkhead::test {

inline std::string from_kafka(const std::string& brokers, const std::string& more = "topics: in") {
  return fmt::format("id: in, className: kafka, config: {{brokers: '{}', {}}}", brokers, more);
}

inline std::string to_kafka(const std::string& brokers, const std::string& more = "topic: out") {
  return fmt::format(
      "id: out, className: kafka-sink, config: {{brokers: '{}', format: raw, keyField: key, {}}}",
      brokers, more);
}

inline double figure_of(const json& status, const std::string& name) {
  if (status["components"].empty()) return -1;
  const json& spout = status["components"][0];
  return spout.contains(name) ? spout[name].get<double>() : spout["metrics"].value(name, -1.0);
}

/// The numbers below `end` that start no line, and the lines that repeat one.
inline std::pair<std::int64_t, std::int64_t> missing_and_repeated(const std::string& rows,
                                                                  std::int64_t end) {
  std::vector<int> seen(end);
  const Strings lines = lines_of(rows);
  for (const std::string& line : lines) ++seen.at(std::stoll(line));
  const std::int64_t missing = std::ranges::count(seen, 0);
  return {missing, std::ssize(lines) - (end - missing)};
}

/// What that audit gives if each number is there once.
inline constexpr std::pair<std::int64_t, std::int64_t> each_once{0, 0};

/// Whether each key's numbers rise, in a dump.
inline bool keeps_order_of_keys(const std::string& rows) {
  std::map<std::string, std::int64_t> last;
  for (const std::string& row : lines_of(rows)) {
    const std::size_t at = row.find('|') + 1;
    std::int64_t& before =
        last.try_emplace(row.substr(at, row.find('|', at) - at), -1).first->second;
    if (std::stoll(row) <= before) return false;
    before = std::stoll(row);
  }
  return true;
}

/// One line for each of those numbers, with what `rest` gives for it.
inline std::string numbered_lines(std::int64_t from, std::int64_t end,
                                  const std::function<std::string(std::int64_t)>& rest = {}) {
  std::string lines;
  for (std::int64_t n = from; n < end; ++n) lines += fmt::format("{}{}\n", n, rest ? rest(n) : "");
  return lines;
}

/// From a file through the bolt `keyed` to Kafka. `sink` is the sink's config apart from its
/// format.
inline std::string file_to_kafka(const fs::path& file, const Broker& broker,
                                 const std::string& sink, const std::string& more,
                                 const std::string& keyed = "{}") {
  return chain("t", {"libobserved.so"},
               {fmt::format("id: in, className: file-lines, config: {{path: '{}'}}", file.string()),
                "id: keyed, config: " + keyed, to_kafka(broker.address(), sink)},
               more);
}

/// Waits until the spout has that many partitions, and has committed all that they hold.
inline json await_caught_up(const Daemon& daemon, const std::string& name, int partitions = 6) {
  return daemon.await(name, [partitions](const json& now) {
    return figure_of(now, "partitions") == partitions && figure_of(now, "lag") == 0;
  });
}

inline json await_trouble(const Daemon& daemon, const std::string& name, const std::string& text) {
  return daemon.await(name,
                      [&](const json& now) { return count_of(text, now["trouble"].dump()) > 0; });
}

}  // namespace bulkhead::test

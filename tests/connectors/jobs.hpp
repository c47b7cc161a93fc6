// Topologies that send numbered rows to a sink.
#pragma once

#include <csignal>
#include <fstream>
#include <set>

#include "tests/support/catch.hpp"
#include "tests/support/daemon.hpp"

namespace bulkhead::test {

inline std::string with_guarantee(const std::string& guarantee,
                                  const std::string& checkpoint_interval = "50ms") {
  return fmt::format(
      "guarantee: {}\nconfig: {{topology.checkpoint.interval.secs: {}, "
      "topology.restart.backoff.max.secs: 100ms}}",
      guarantee, checkpoint_interval);
}

inline std::string to_hex(std::string_view bytes) {
  std::string digits;
  for (const unsigned char byte : bytes) digits += fmt::format("{:02x}", byte);
  return digits;
}

/// The topology "t", which reads the file `in` of a folder.
class SinkJob : public Folder {
 public:
  /// `config` is that of the sink.
  SinkJob(std::string sink_class, std::string config)
      : sink_config(std::move(config)), sink_class_(std::move(sink_class)) {
    write("in", "");
  }

  void append(std::string_view lines) const { std::ofstream(*this / "in", std::ios::app) << lines; }
  /// The next numbers, from 0 on.
  void add_rows(std::int64_t count) {
    std::string lines;
    for (; count > 0; --count) lines += std::to_string(rows++) + '\n';
    append(lines);
  }
  /// One row for each, with the text in the field `user`.
  void add_texts(const Strings& texts) {
    for (const std::string& text : texts) append(fmt::format("{} {}\n", rows++, to_hex(text)));
  }

  fs::path yaml(bool follows = false) const {
    return write(
        "t.yaml",
        chain("t", {"libtyped-rows.so"},
              {fmt::format("id: in, className: file-lines, config: {{path: '{}', follow: {}}}",
                           (*this / "in").string(), follows),
               "id: " + bolt,
               fmt::format("id: out, className: {}, config: {{{}}}", sink_class_, sink_config)},
              settings));
  }

  /// Goes on from the state of the run before, and ends with its input.
  Result run(const Strings& more = {}) const {
    Strings arguments{"run", yaml(), "--state-dir", "state"};
    arguments.insert(arguments.end(), more.begin(), more.end());
    return bulkhead(arguments, launch());
  }
  /// The same, but it follows its input.
  [[nodiscard]] std::unique_ptr<Process> start() const {
    auto process =
        std::make_unique<Process>(command({"run", yaml(true), "--state-dir", "state"}), launch());
    process->await_err("running in worker");
    return process;
  }
  Result dead_letters(const std::string& flag) const {
    return bulkhead({"dead-letters", "t", "--state-dir", "state", flag}, launch());
  }
  /// The reasons, by the rows' numbers.
  [[nodiscard]] std::map<std::int64_t, std::string> refusals() const {
    std::map<std::int64_t, std::string> reasons;
    for (const std::string& line : lines_of(dead_letters("--json").out)) {
      const json letter = json::parse(line);
      REQUIRE(reasons.emplace(letter["values"][0], letter["error"]).second);
    }
    return reasons;
  }

  std::string sink_config;
  std::string bolt = "numbered";
  std::string settings = with_guarantee("exactly-once");
  std::int64_t rows = 0;

 private:
  [[nodiscard]] Launch launch() const { return {.folder = path(), .environment = {"no_proxy=*"}}; }

  std::string sink_class_;
};

inline void require_success(const Result& result) {
  INFO(result.err);
  REQUIRE(result.status == 0);
}

inline json await_trouble_with(const Daemon& daemon, const std::string& text) {
  return daemon.await("t",
                      [&](const json& now) { return count_of(text, now["trouble"].dump()) > 0; });
}

/// The numbers from 0 up to `end`.
inline std::vector<std::int64_t> numbers_below(std::int64_t end) {
  std::vector<std::int64_t> numbers;
  numbers.reserve(end);
  while (std::ssize(numbers) < end) numbers.push_back(std::ssize(numbers));
  return numbers;
}

/// What gzip makes of a file, which must be whole.
inline std::string gunzip(const fs::path& file) { return run_checked({"gzip", "-dc", file}); }

/// The files of a folder that are not hidden, in the order of their names.
inline std::vector<fs::path> finished_files(const fs::path& folder) {
  std::vector<fs::path> files;
  if (!fs::exists(folder)) return files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (!entry.path().filename().string().starts_with('.')) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace bulkhead::test

// A topology that copies the lines of files to the file `out` exactly once, and logs to give it.
#pragma once

#include <csignal>
#include <fstream>

#include "tests/support/catch.hpp"
#include "tests/support/daemon.hpp"

namespace bulkhead::test {

/// Each run goes on from the state of the one before.
class Copying : public Folder {
 public:
  /// `config` is that of file-lines, without `follow`.
  explicit Copying(const std::string& config, int tasks = 1) { configure(config, tasks); }

  void configure(const std::string& config, int tasks = 1,
                 const std::string& checkpoint_interval = "20ms") const {
    write("t.yaml", chain("t", {},
                          {fmt::format("id: in, className: file-lines, parallelism: {}, "
                                       "config: {{{}, follow: '${{follow}}'}}",
                                       tasks, config),
                           "id: out, className: file-sink, config: {path: out}"},
                          "guarantee: exactly-once\nconfig: {topology.checkpoint.interval.secs: " +
                              checkpoint_interval + "}"));
  }

  /// Reads what is there, and ends.
  Result batch() const { return run(arguments("false"), {.folder = path()}); }

  void start() {
    process_ = std::make_unique<Process>(arguments("true"), Launch{.folder = path()});
    process_->await_err("running in worker");
  }
  /// Returns what it has said.
  std::string stop(int signal = SIGINT) {
    process_->signal(signal);
    const Result result = process_->wait();
    process_.reset();
    if (signal == SIGINT && result.status != 0) FAIL(result.err);
    return result.err;
  }
  [[nodiscard]] bool is_running() const { return process_ != nullptr; }
  [[nodiscard]] Process& process() { return *process_; }

  /// Numbered lines that no file has had yet. They count as `expected`.
  std::string new_lines(int count) {
    std::string text;
    for (int i = 0; i < count; ++i) {
      expected.push_back(fmt::format("line {:06}", ++last_number_));
      text += expected.back() + '\n';
    }
    return text;
  }
  void append(const fs::path& name, std::string_view text) const {
    fs::create_directories((*this / name).parent_path());
    std::ofstream(*this / name, std::ios::app | std::ios::binary) << text;
  }
  void log(const fs::path& name, int count) { append(name, new_lines(count)); }
  void rename(const fs::path& from, const fs::path& to) const {
    fs::rename(*this / from, *this / to);
  }
  /// Replaces the file by NAME.gz.
  void compress(const fs::path& name) const { run_checked({"gzip", *this / name}); }

  [[nodiscard]] Strings rows() const { return lines_of(read_file(*this / "out")); }
  /// The expected lines that are no rows, and the rows that are no such lines or are there twice.
  [[nodiscard]] std::pair<Strings, Strings> missing_and_extra() const {
    Strings got = rows();
    Strings wanted = expected;
    std::ranges::sort(got);
    std::ranges::sort(wanted);
    std::pair<Strings, Strings> both;
    std::ranges::set_difference(wanted, got, std::back_inserter(both.first));
    std::ranges::set_difference(got, wanted, std::back_inserter(both.second));
    return both;
  }
  /// Waits for the expected lines if it is running.
  void require_each_line_once() {
    if (process_)
      eventually([&] { return missing_and_extra().first.empty(); }, std::chrono::seconds(30));
    const auto [missing, extra] = missing_and_extra();
    INFO((process_ ? process_->err() : ""));
    CAPTURE(missing, extra);
    REQUIRE(missing.size() + extra.size() == 0);
  }

  Strings expected;
  Strings wrapper;  ///< it goes before the command

 private:
  [[nodiscard]] Strings arguments(const std::string& follow) const {
    Strings all = wrapper;
    std::ranges::move(
        command({"run", "t.yaml", "--state-dir", "state", "--set", "follow=" + follow}),
        std::back_inserter(all));
    return all;
  }

  std::unique_ptr<Process> process_;
  int last_number_ = 0;
};

/// As logrotate does before it makes a new `in/app.log.1`.
inline void shift_rotated_logs(const Copying& job, int most) {
  for (int number = most; number > 0; --number) {
    for (const char* ending : {"", ".gz"}) {
      const std::string from = fmt::format("in/app.log.{}{}", number, ending);
      if (fs::exists(job / from))
        job.rename(from, fmt::format("in/app.log.{}{}", number + 1, ending));
    }
  }
}

}  // namespace bulkhead::test

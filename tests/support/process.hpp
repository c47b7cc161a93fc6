// Real processes for tests.
#pragma once

#include <optional>

#include "tests/support/files.hpp"

namespace bulkhead::test {

struct Launch {
  std::string input;
  fs::path folder;
  Strings environment;  ///< NAME=VALUE, on top of the test's own
};

struct Result {
  int status = -1;  ///< the exit status, or 128 and the signal
  std::string out;
  std::string err;
  long peak_kib = 0;
};

/// Killed when this goes, if it still runs.
class Process {
 public:
  explicit Process(Strings arguments, const Launch& launch = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] std::string out() const { return read_file(folder_ / "out"); }
  [[nodiscard]] std::string err() const { return read_file(folder_ / "err"); }
  /// Waits until stderr holds the text. Throws if the process ends first.
  void await_err(const std::string& text);
  void signal(int number) const;
  bool has_ended();
  /// Throws if it does not end.
  Result wait();

 private:
  Folder folder_;
  pid_t pid_;
  std::optional<Result> result_;
};

Result run(Strings arguments, const Launch& launch = {});
/// Returns its stdout. Throws, with all that it said, unless it succeeds.
std::string run_checked(const Strings& arguments, const Launch& launch = {});

/// Where the tests' copy of Bulkhead is installed.
fs::path prefix();
/// The installed `bulkhead`, with these arguments after it.
Strings command(Strings arguments);
Result bulkhead(Strings arguments, const Launch& launch = {});

/// False for a zombie too.
bool is_alive(pid_t pid);
/// A number from /proc/PID/status, such as VmHWM in KiB.
long process_figure(pid_t pid, const std::string& name);

}  // namespace bulkhead::test

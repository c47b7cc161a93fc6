#include "tests/support/process.hpp"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "isolation/posix/descriptor.hpp"

namespace bulkhead::test {

Process::Process(Strings arguments, const Launch& launch) {
  const std::array files{posix::open_file(folder_.write("in", launch.input)),
                         posix::open_file(folder_ / "out", O_WRONLY | O_CREAT | O_APPEND),
                         posix::open_file(folder_ / "err", O_WRONLY | O_CREAT | O_APPEND)};
  // No test may find a daemon of its user's by default, nor the user's AWS account, nor Amazon.
  Strings all{"env",
              "-C",
              launch.folder.empty() ? folder_.path() : launch.folder,
              "-u",
              "BULKHEAD_TOKEN_FILE",
              "--unset=AWS_ACCESS_KEY_ID",
              "--unset=AWS_SECRET_ACCESS_KEY",
              "--unset=AWS_SESSION_TOKEN",
              "--unset=AWS_PROFILE",
              "--unset=AWS_DEFAULT_PROFILE",
              "--unset=AWS_ENDPOINT_URL_S3",
              "AWS_ENDPOINT_URL=http://127.0.0.1:0",
              "AWS_SHARED_CREDENTIALS_FILE=/dev/null",
              "AWS_CONFIG_FILE=/dev/null",
              "BULKHEAD_HOST=127.0.0.1:0",
              "XDG_STATE_HOME=" + folder_.path().string()};
  all.insert(all.end(), launch.environment.begin(), launch.environment.end());
  std::ranges::move(arguments, std::back_inserter(all));
  std::vector<char*> pointers;
  for (std::string& argument : all) pointers.push_back(argument.data());
  pointers.push_back(nullptr);

  pid_ = posix::checked(fork(), "fork");
  if (pid_ != 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  for (int i = 0; const posix::Descriptor& file : files) dup2(file.get(), i++);
  execvp(pointers.front(), pointers.data());
  _exit(127);
}

Process::~Process() {
  if (result_) return;
  signal(SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void Process::signal(int number) const {
  if (!result_) kill(pid_, number);
}

bool Process::has_ended() {
  int status = 0;
  rusage usage{};
  if (!result_ && wait4(pid_, &status, WNOHANG, &usage) == pid_) {
    result_ = {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), out(), err(),
               usage.ru_maxrss};
  }
  return result_.has_value();
}

void Process::await_err(const std::string& text) {
  eventually([&] { return has_ended() || count_of(text, err()) > 0; });
  if (count_of(text, err()) == 0)
    throw std::runtime_error(fmt::format("it never said \"{}\":\n{}", text, err()));
}

Result Process::wait() {
  eventually([this] { return has_ended(); }, std::chrono::seconds(240));
  if (!result_) throw std::runtime_error("a process did not end:\n" + err());
  return *result_;
}

Result run(Strings arguments, const Launch& launch) {
  return Process(std::move(arguments), launch).wait();
}

std::string run_checked(const Strings& arguments, const Launch& launch) {
  const Result result = run(arguments, launch);
  if (result.status == 0) return result.out;
  throw std::runtime_error(fmt::format("{} ended with {}:\n{}{}", fmt::join(arguments, " "),
                                       result.status, result.out, result.err));
}

fs::path prefix() { return fs::path(BULKHEAD_BUILD_DIR) / "prefix"; }

Strings command(Strings arguments) {
  arguments.insert(arguments.begin(), prefix() / "bin/bulkhead");
  return arguments;
}

Result bulkhead(Strings arguments, const Launch& launch) {
  return run(command(std::move(arguments)), launch);
}

bool is_alive(pid_t pid) {
  const std::string status = read_file(fmt::format("/proc/{}/status", pid));
  return !status.empty() && count_of("State:\tZ", status) == 0;
}

long process_figure(pid_t pid, const std::string& name) {
  const std::string status = read_file(fmt::format("/proc/{}/status", pid));
  return std::stol(status.substr(status.find('\n' + name + ':')).substr(name.size() + 2));
}

}  // namespace bulkhead::test

#include "daemon/supervisor/worker_process.hpp"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "config/node_json.hpp"
#include "daemon/protocol/installation.hpp"
#include "isolation/namespace/glibc.hpp"

namespace bulkhead::supervisor {
namespace {

using nlohmann::json;
using Strings = std::vector<std::string>;

constexpr std::size_t longest_event = 64 << 20;

Strings worker_environment(const ProcessOptions& options) {
  std::map<std::string, std::string> additions{
      {"GLIBC_TUNABLES", std::string(isolation::required_tunables)}};
  if (!options.preload.empty()) additions["LD_PRELOAD"] = options.preload;
  Strings all;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    const std::string name = text.substr(0, text.find('='));
    if (const auto added = additions.find(name); added != additions.end()) {
      added->second += ':' + text.substr(name.size() + 1);
    } else {
      all.push_back(text);
    }
  }
  for (const auto& [name, value] : additions) all.emplace_back(name).append("=").append(value);
  return all;
}

std::vector<char*> pointers_to(Strings& strings) {
  std::vector<char*> pointers;
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// The child gets `descriptors` as 0, 1, 2 and so on, and no others.
pid_t spawn(Strings arguments, Strings environment, const std::vector<int>& descriptors) {
  const auto count = static_cast<int>(descriptors.size());
  // Moved out of the way first, so that placing one cannot overwrite another.
  std::vector<posix::Descriptor> copies;
  copies.reserve(descriptors.size());
  for (const int descriptor : descriptors) {
    copies.emplace_back(
        posix::checked(fcntl(descriptor, F_DUPFD_CLOEXEC, count), "cannot start a worker"));
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int i = 0; i < count; ++i) posix_spawn_file_actions_adddup2(&actions, copies[i].get(), i);
  posix_spawn_file_actions_addclosefrom_np(&actions, count);

  // In a session of its own it gets no Ctrl-C, and can still read a terminal.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);

  pid_t pid = 0;
  const int error = posix_spawn(&pid, arguments.front().c_str(), &actions, &attributes,
                                pointers_to(arguments).data(), pointers_to(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error != 0)
    throw std::system_error(error, std::generic_category(), "cannot start " + arguments.front());
  return pid;
}

}  // namespace

WorkerProcess::WorkerProcess(EventLoop& loop, const std::string& label,
                             const ProcessOptions& options, Listener listener)
    : loop_(loop),
      listener_(std::move(listener)),
      children_(loop.on_signals({SIGCHLD}, [this] { reap(); })) {
  auto [control, their_control] = posix::make_socket_pair(SOCK_STREAM);
  auto [side, their_side] = posix::make_socket_pair(SOCK_SEQPACKET);
  auto [output, their_output] = posix::make_pipe();
  auto [error, their_error] = posix::make_pipe();
  control_ = std::make_unique<LineSource>(loop, std::move(control), longest_event,
                                          [this](std::string_view line) { read_event(line); });
  output_ = std::make_unique<LineSource>(loop, std::move(output), protocol::longest_log_text,
                                         std::bind_front(listener_.output, "stdout"));
  error_ = std::make_unique<LineSource>(loop, std::move(error), protocol::longest_log_text,
                                        std::bind_front(listener_.output, "stderr"));
  side_ = std::move(side);
  faults_ = loop.while_readable(side_.get(), [this] { read_faults(); });

  const posix::Descriptor null = posix::open_file("/dev/null", O_RDWR);
  Strings arguments{protocol::installation().worker, label};
  if (!options.isolated) arguments.insert(arguments.begin() + 1, "--no-isolation");
  pid_ = spawn(arguments, worker_environment(options),
               {null.get(), their_output.get(), their_error.get(), their_control.get(),
                their_side.get(), options.standard_streams ? STDIN_FILENO : null.get(),
                options.standard_streams ? STDOUT_FILENO : null.get()});
}

WorkerProcess::~WorkerProcess() {
  kill();
  if (pid_ != 0) waitpid(pid_, nullptr, 0);
}

void WorkerProcess::send(const json& order) {
  unsent_ += config::dump_json(order) + '\n';
  write_orders();
}

void WorkerProcess::write_orders() {
  const int socket = control_->descriptor().get();
  const ssize_t sent = ::send(socket, unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
  // After any other error the worker is gone, and its exit will tell why.
  if (sent >= 0 || errno != EAGAIN) unsent_.erase(0, sent >= 0 ? sent : unsent_.size());
  if (unsent_.empty()) {
    writable_.reset();
  } else if (!writable_) {
    writable_ = loop_.while_writable(socket, [this] { write_orders(); });
  }
}

void WorkerProcess::send_descriptor(const posix::Descriptor& descriptor) {
  posix::send_descriptor(side_, descriptor);
}

void WorkerProcess::read_event(std::string_view line) const {
  // A dying worker may leave half a line, and a plugin may write to any descriptor.
  try {
    listener_.event(json::parse(line));
  } catch (const json::exception&) {
    kill();
  }
}

void WorkerProcess::read_faults() {
  std::string message(protocol::longest_fault, '\0');
  ssize_t size = 0;
  while ((size = recv(side_.get(), message.data(), message.size(), MSG_DONTWAIT)) > 0) {
    const json fault = json::parse(message.begin(), message.begin() + size, nullptr, false);
    if (fault.is_object()) listener_.fault(fault);
  }
  if (size == 0) faults_.reset();
}

void WorkerProcess::catch_up_on_output() {
  output_->catch_up();
  error_->catch_up();
}

void WorkerProcess::hang_up() { shutdown(control_->descriptor().get(), SHUT_WR); }

void WorkerProcess::kill() const {
  if (pid_ != 0) ::kill(-pid_, SIGKILL);
}

void WorkerProcess::reap() {
  siginfo_t info{};
  if (pid_ == 0 || waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid == 0)
    return;
  // Until it is waited for, no other process group can get its number.
  kill();
  int status = 0;
  waitpid(std::exchange(pid_, 0), &status, 0);
  control_->close();
  output_->close();
  error_->close();
  read_faults();
  faults_.reset();
  listener_.exited(status);
}

}  // namespace bulkhead::supervisor

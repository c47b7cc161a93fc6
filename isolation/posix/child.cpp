#include "isolation/posix/child.hpp"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace bulkhead::posix {

Child::Child(const Launch& launch) {
  Descriptor their_input;
  Descriptor their_output;
  Descriptor their_error;
  Descriptor their_lifeline;
  std::tie(their_input, input) = make_pipe();
  std::tie(output, their_output) = make_pipe();
  std::tie(error, their_error) = make_pipe();
  std::tie(lifeline_, their_lifeline) = make_socket_pair(SOCK_SEQPACKET);
  for (const Descriptor* ours : {&input, &output, &error}) fcntl(ours->get(), F_SETFL, O_NONBLOCK);

  Strings arguments{launch.keeper, launch.folder};
  arguments.insert(arguments.end(), launch.arguments.begin(), launch.arguments.end());
  Variables variables = launch.variables;
  variables.merge(environment());
  keeper_ = spawn(arguments, variables,
                  {their_input.get(), their_output.get(), their_error.get(), their_lifeline.get()});
  their_lifeline = {};
  int failure = ECHILD;
  TEMP_FAILURE_RETRY(recv(lifeline_.get(), &failure, sizeof failure, 0));
  if (failure == 0) return;
  end();
  throw std::system_error(failure, std::generic_category(), "cannot run " + launch.arguments[0]);
}

Child::~Child() { end(); }

void Child::end() const {
  signal(SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(keeper_, nullptr, 0));
}

std::optional<int> Child::status() {
  // A keeper that was killed with its group says nothing.
  int told = SIGKILL;
  if (!status_ && recv(lifeline_.get(), &told, sizeof told, MSG_DONTWAIT) >= 0) status_ = told;
  return status_;
}

void Child::signal(int number) const { kill(-keeper_, number); }

std::string describe_end(int status) {
  return WIFEXITED(status) ? "exited with status " + std::to_string(WEXITSTATUS(status))
                           : "was killed by " + signal_name(WTERMSIG(status));
}

}  // namespace bulkhead::posix

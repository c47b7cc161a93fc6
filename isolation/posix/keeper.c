/* bulkhead-keeper FOLDER PROGRAM ARGUMENT...
 *
 * Runs a command for a worker, and sees to it that neither the command nor what that starts
 * outlives the worker, however the worker ends. It leads their process group, and kills the group
 * when the command ends or descriptor 3 does. There it writes two ints: the errno of the start,
 * and then the status of the end. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum { lifeline = 3 };

static int tell(int number) { return write(lifeline, &number, sizeof number) == sizeof number; }

int main(int argc, char** argv) {
  if (argc < 3 || getsid(0) != getpid() || fcntl(lifeline, F_SETFD, FD_CLOEXEC) != 0) return 2;

  /* Signals to the group are meant for the command. */
  sigset_t signals;
  sigfillset(&signals);
  sigprocmask(SIG_SETMASK, &signals, NULL);
  sigemptyset(&signals);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  sigaddset(&signals, SIGCHLD);
  struct pollfd events[] = {{lifeline, POLLIN, 0},
                            {signalfd(-1, &signals, SFD_CLOEXEC), POLLIN, 0}};

  pid_t command = 0;
  const int error = events[1].fd < 0 || chdir(argv[1]) != 0
                        ? errno
                        : posix_spawnp(&command, argv[2], NULL, &attributes, argv + 2, environ);
  for (int i = 0; i < lifeline; ++i) close(i);
  int waiting = tell(error) && error == 0;
  while (waiting && poll(events, 2, -1) > 0 && events[0].revents == 0) {
    struct signalfd_siginfo signal;
    int status = 0;
    waiting = read(events[1].fd, &signal, sizeof signal) > 0;
    if (waitpid(command, &status, WNOHANG) == command) {
      tell(status);
      break;
    }
  }
  kill(0, SIGKILL);
}

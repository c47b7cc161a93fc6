/* A fault on a thread that blocks its signal kills the process before any handler can say whose it
 * was, and many libraries block every signal on their threads. So those stay open. */
#include <errno.h>
#include <signal.h>

#include "runtime.h"

static __typeof__(&pthread_sigmask) own_sigmask;

void set_up_signal_masks(void) { own_sigmask = OWN(pthread_sigmask); }

INTERPOSED int pthread_sigmask(int how, const sigset_t* given, sigset_t* previous) {
  set_up();
  if (given == NULL || how == SIG_UNBLOCK) return own_sigmask(how, given, previous);
  sigset_t blocked = *given;
  for (const int* open = bh_link->report_signals; *open != 0; ++open) sigdelset(&blocked, *open);
  return own_sigmask(how, &blocked, previous);
}

INTERPOSED int sigprocmask(int how, const sigset_t* given, sigset_t* previous) {
  const int error = pthread_sigmask(how, given, previous);
  if (error == 0) return 0;
  errno = error;
  return -1;
}

/* Signal handlers and masks. The host keeps each namespace's handlers, and decides which get a
 * signal. In a child process they are the kernel's, as in any program. */
#include <errno.h>
#include <locale.h>
#include <stdatomic.h>
#include <stdint.h>

#include "libc.h"

/* This sets the thread's ctype tables, and does nothing else. */
static void enter_handler(void) { uselocale(uselocale(NULL)); }

static int fail_with(int error) {
  if (error == 0) return 0;
  errno = error;
  return -1;
}

INTERPOSED int sigaction(int number, const struct sigaction* action, struct sigaction* previous) {
  if (!in_worker()) return own_libc()->sigaction(number, action, previous);
  bh_link->enter_handler = enter_handler;
  /* Copies, since a bad pointer must not fault while the host holds its lock. */
  struct sigaction wanted;
  struct sigaction before;
  if (action != NULL) wanted = *action;
  const int error =
      bh_link->change_action(bh_link, number, action != NULL ? &wanted : NULL, &before);
  if (error == 0 && previous != NULL) *previous = before;
  return fail_with(error);
}

INTERPOSED int __sigaction(int number, const struct sigaction* action, struct sigaction* previous) {
  return sigaction(number, action, previous);
}

/* libc's own forms of the following call its sigaction directly. */
static sighandler_t set_handler(int number, sighandler_t handler, unsigned flags) {
  const struct sigaction action = {.sa_handler = handler, .sa_flags = (int)flags};
  struct sigaction previous;
  if (handler == SIG_ERR) errno = EINVAL;
  return handler != SIG_ERR && sigaction(number, &action, &previous) == 0 ? previous.sa_handler
                                                                          : SIG_ERR;
}

static atomic_bool interrupts[NSIG];

INTERPOSED sighandler_t signal(int number, sighandler_t handler) {
  const bool is_interrupting = number > 0 && number < NSIG && interrupts[number];
  return set_handler(number, handler, is_interrupting ? 0 : SA_RESTART);
}

INTERPOSED sighandler_t bsd_signal(int number, sighandler_t handler) {
  return signal(number, handler);
}

INTERPOSED sighandler_t sysv_signal(int number, sighandler_t handler) {
  return set_handler(number, handler, SA_RESETHAND | SA_NODEFER);
}

/* What `signal` means in strict ISO C. */
INTERPOSED sighandler_t __sysv_signal(int number, sighandler_t handler) {
  return sysv_signal(number, handler);
}

INTERPOSED int sigignore(int number) { return signal(number, SIG_IGN) == SIG_ERR ? -1 : 0; }

INTERPOSED int siginterrupt(int number, int is_interrupting) {
  struct sigaction action;
  if (sigaction(number, NULL, &action) != 0) return -1;
  interrupts[number] = is_interrupting != 0;
  action.sa_flags = is_interrupting ? action.sa_flags & ~SA_RESTART : action.sa_flags | SA_RESTART;
  return sigaction(number, &action, NULL);
}

/* A fault on a thread that blocks its signal kills the process before any handler can say whose it
 * was, and many libraries block every signal on their threads. So those stay open. */
INTERPOSED int pthread_sigmask(int how, const sigset_t* given, sigset_t* previous) {
  const struct own_functions* own = own_libc();
  if (given == NULL) return own->pthread_sigmask(how, NULL, previous);
  sigset_t wanted = *given;
  for (const int* open = bh_link->report_signals; *open != 0 && how != SIG_UNBLOCK; ++open)
    sigdelset(&wanted, *open);
  const int error = own->pthread_sigmask(how, &wanted, previous);
  if (error != 0 || !in_worker()) return error;
  sigset_t mask;
  own->pthread_sigmask(SIG_BLOCK, NULL, &mask);
  bh_link->mask_changed(&mask, how != SIG_UNBLOCK ? &wanted : NULL);
  return 0;
}

INTERPOSED int sigprocmask(int how, const sigset_t* given, sigset_t* previous) {
  return fail_with(pthread_sigmask(how, given, previous));
}

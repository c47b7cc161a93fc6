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

INTERPOSED sighandler_t ssignal(int number, sighandler_t handler) {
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

/* The host's own blocking is none of the caller's business, which may pass the mask on to a child.
 */
static void hide_deferred_signals(sigset_t* mask) {
  if (mask == NULL) return;
  for (uint64_t rest = bh_link->deferred_signals(); rest != 0; rest &= rest - 1)
    sigdelset(mask, __builtin_ctzll(rest) + 1);
}

/* A fault on a thread that blocks its signal kills the process before any handler can say whose it
 * was, and many libraries block every signal on their threads. So those stay open. */
INTERPOSED int pthread_sigmask(int how, const sigset_t* given, sigset_t* previous) {
  const struct own_functions* own = own_libc();
  if (given == NULL) {
    const int error = own->pthread_sigmask(how, NULL, previous);
    if (error == 0) hide_deferred_signals(previous);
    return error;
  }
  sigset_t wanted = *given;
  for (const int* open = bh_link->report_signals; *open != 0 && how != SIG_UNBLOCK; ++open)
    sigdelset(&wanted, *open);
  const int error = own->pthread_sigmask(how, &wanted, previous);
  if (error == 0) hide_deferred_signals(previous);
  if (error != 0 || !in_worker()) return error;
  sigset_t mask;
  own->pthread_sigmask(SIG_BLOCK, NULL, &mask);
  bh_link->mask_changed(&mask, how != SIG_UNBLOCK ? &wanted : NULL);
  return 0;
}

INTERPOSED int sigprocmask(int how, const sigset_t* given, sigset_t* previous) {
  return fail_with(pthread_sigmask(how, given, previous));
}

/* Tells the host what the thread waits for, which a mask of all signals does not show. The result
 * is `given` without the signals that are the host's. */
static const sigset_t* announce_wait(const sigset_t* given, sigset_t* awaited) {
  if (!in_worker()) return given;
  *awaited = *given;
  for (const int* open = bh_link->report_signals; *open != 0; ++open) sigdelset(awaited, *open);
  sigset_t mask;
  own_libc()->pthread_sigmask(SIG_BLOCK, NULL, &mask);
  hide_deferred_signals(&mask);
  bh_link->awaits(&mask, awaited);
  return awaited;
}

INTERPOSED int sigwait(const sigset_t* set, int* number) {
  sigset_t awaited;
  return own_libc()->sigwait(announce_wait(set, &awaited), number);
}

INTERPOSED int sigwaitinfo(const sigset_t* set, siginfo_t* info) {
  sigset_t awaited;
  return own_libc()->sigwaitinfo(announce_wait(set, &awaited), info);
}

INTERPOSED int sigtimedwait(const sigset_t* set, siginfo_t* info, const struct timespec* patience) {
  sigset_t awaited;
  return own_libc()->sigtimedwait(announce_wait(set, &awaited), info, patience);
}

INTERPOSED int signalfd(int descriptor, const sigset_t* set, int flags) {
  sigset_t awaited;
  return own_libc()->signalfd(descriptor, announce_wait(set, &awaited), flags);
}

static int mask_one(int how, int number, sigset_t* previous) {
  sigset_t one;
  sigemptyset(&one);
  return sigaddset(&one, number) == 0 ? sigprocmask(how, &one, previous) : -1;
}

INTERPOSED int sighold(int number) { return mask_one(SIG_BLOCK, number, NULL); }
INTERPOSED int sigrelse(int number) { return mask_one(SIG_UNBLOCK, number, NULL); }

INTERPOSED sighandler_t sigset(int number, sighandler_t handler) {
  const bool holds = handler == SIG_HOLD;
  const struct sigaction action = {.sa_handler = handler};
  struct sigaction previous;
  sigset_t mask;
  if (sigaction(number, holds ? NULL : &action, &previous) != 0) return SIG_ERR;
  if (mask_one(holds ? SIG_BLOCK : SIG_UNBLOCK, number, &mask) != 0) return SIG_ERR;
  return sigismember(&mask, number) ? SIG_HOLD : previous.sa_handler;
}

/* The kernel sends these two for a failed write just as if the process had called `kill`. Queued,
 * they show the host that they are for the whole process. */
INTERPOSED int kill(pid_t process, int number) {
  if ((number == SIGPIPE || number == SIGXFSZ) && process == getpid() && in_worker())
    return sigqueue(process, number, (union sigval){0});
  return own_libc()->kill(process, number);
}

/* Timers, message queues and asynchronous I/O. libc starts threads for these by itself, out of
 * reach of the pthread_create in threading.c, so the whole facility is taken from the host's libc.
 * A callback then arrives on a host thread, which is adopted before the user's function runs. */
#include "notifications.h"

#include <aio.h>
#include <errno.h>
#include <mqueue.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

#include "libc.h"

/* A callback gets only the user's value, so each distinct function has a relay of its own. Unlike
 * a record for each request, a relay has no lifetime to get wrong. */
typedef void (*callback)(union sigval);

#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define IN_OCTAL(X) \
  EIGHT(X, 00)      \
  EIGHT(X, 01) EIGHT(X, 02) EIGHT(X, 03) EIGHT(X, 04) EIGHT(X, 05) EIGHT(X, 06) EIGHT(X, 07)
enum { RELAYS = 64 };

static _Atomic(callback) targets[RELAYS];

#define DEFINE_RELAY(n)                       \
  static void relay_##n(union sigval value) { \
    bh_link->adopt_thread(bh_link);           \
    targets[n](value);                        \
  }
IN_OCTAL(DEFINE_RELAY)

#define NAME_RELAY(n) relay_##n,
static const callback relays[RELAYS] = {IN_OCTAL(NAME_RELAY)};

/* Puts a relay in place of the event's function. False, with errno set, if none is left. */
static bool relay(struct sigevent* event) {
  if (event == NULL || event->sigev_notify != SIGEV_THREAD || !in_worker()) return true;
  const callback wanted = event->sigev_notify_function;
  for (int i = 0; i < RELAYS; ++i) {
    callback target = NULL;
    if (wanted == relays[i] || atomic_compare_exchange_strong(&targets[i], &target, wanted) ||
        target == wanted) {
      event->sigev_notify_function = relays[i];
      return true;
    }
  }
  errno = EAGAIN;
  return false;
}

static atomic_int timers;

int count_timers(void) { return timers; }

INTERPOSED int timer_create(clockid_t clock, struct sigevent* event, timer_t* timer) {
  struct sigevent copy;
  if (event != NULL) event = memcpy(&copy, event, sizeof copy);
  if (!relay(event) || process_result(process_libc()->timer_create(clock, event, timer)) != 0)
    return -1;
  ++timers;
  return 0;
}

INTERPOSED int timer_delete(timer_t timer) {
  if (process_result(process_libc()->timer_delete(timer)) != 0) return -1;
  --timers;
  return 0;
}

INTERPOSED int mq_notify(mqd_t queue, const struct sigevent* event) {
  struct sigevent copy;
  struct sigevent* own = event != NULL ? memcpy(&copy, event, sizeof copy) : NULL;
  return relay(own) ? process_result(process_libc()->mq_notify(queue, own)) : -1;
}

/* libc reads a request's event when it completes, so the relay stays in the user's struct. */
INTERPOSED int aio_read(struct aiocb* request) {
  return relay(&request->aio_sigevent) ? process_result(process_libc()->aio_read(request)) : -1;
}

INTERPOSED int aio_write(struct aiocb* request) {
  return relay(&request->aio_sigevent) ? process_result(process_libc()->aio_write(request)) : -1;
}

INTERPOSED int aio_fsync(int operation, struct aiocb* request) {
  return relay(&request->aio_sigevent)
             ? process_result(process_libc()->aio_fsync(operation, request))
             : -1;
}

INTERPOSED int lio_listio(int mode, struct aiocb* const list[], int count, struct sigevent* event) {
  for (int i = 0; i < count; ++i) {
    if (list[i] != NULL && !relay(&list[i]->aio_sigevent)) return -1;
  }
  struct sigevent copy;
  if (event != NULL) event = memcpy(&copy, event, sizeof copy);
  return relay(event) ? process_result(process_libc()->lio_listio(mode, list, count, event)) : -1;
}

INTERPOSED int aio_suspend(const struct aiocb* const list[], int count,
                           const struct timespec* timeout) {
  return process_result(process_libc()->aio_suspend(list, count, timeout));
}

INTERPOSED int aio_cancel(int descriptor, struct aiocb* request) {
  return process_result(process_libc()->aio_cancel(descriptor, request));
}

INTERPOSED int aio_error(const struct aiocb* request) { return process_libc()->aio_error(request); }

/* On a 64-bit system, the names for large files are the same functions. */
#define LARGE_FILE_NAME(name) __asm__(".globl " #name "64\n.set " #name "64, " #name);
LARGE_FILE_NAME(aio_read)
LARGE_FILE_NAME(aio_write)
LARGE_FILE_NAME(aio_fsync)
LARGE_FILE_NAME(lio_listio)
LARGE_FILE_NAME(aio_suspend)
LARGE_FILE_NAME(aio_cancel)
LARGE_FILE_NAME(aio_error)

/* getaddrinfo_a. libc's own would start threads by itself, and the host's would return results
 * that this namespace cannot free. So a batch is looked up in turn on one forwarded thread. */
#include <errno.h>
#include <netdb.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "libc.h"

struct batch {
  struct sigevent event;
  int count;
  struct gaicb* requests[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t finished = PTHREAD_COND_INITIALIZER;

static void set_result(struct gaicb* request, int result) {
  pthread_mutex_lock(&lock);
  request->__return = result; /* what gai_error reads */
  pthread_cond_broadcast(&finished);
  pthread_mutex_unlock(&lock);
}

static void look_up(struct gaicb* const requests[], int count) {
  for (int i = 0; i < count; ++i) {
    struct gaicb* it = requests[i];
    if (it == NULL) continue;
    set_result(it, getaddrinfo(it->ar_name, it->ar_service, it->ar_request, &it->ar_result));
  }
}

static void* run_batch(void* data) {
  struct batch* batch = data;
  look_up(batch->requests, batch->count);
  const struct sigevent event = batch->event;
  free(batch);
  if (event.sigev_notify == SIGEV_THREAD) event.sigev_notify_function(event.sigev_value);
  if (event.sigev_notify == SIGEV_SIGNAL) sigqueue(getpid(), event.sigev_signo, event.sigev_value);
  return NULL;
}

INTERPOSED int getaddrinfo_a(int mode, struct gaicb* requests[], int count,
                             struct sigevent* event) {
  if ((mode != GAI_WAIT && mode != GAI_NOWAIT) || count < 0) {
    errno = EINVAL;
    return EAI_SYSTEM;
  }
  if (mode == GAI_WAIT) {
    look_up(requests, count);
    return 0;
  }
  struct batch* batch = malloc(sizeof *batch + (size_t)count * sizeof(struct gaicb*));
  if (batch == NULL) return EAI_MEMORY;
  batch->event = event != NULL ? *event : (struct sigevent){.sigev_notify = SIGEV_NONE};
  batch->count = count;
  for (int i = 0; i < count; ++i) {
    batch->requests[i] = requests[i];
    if (requests[i] != NULL) set_result(requests[i], EAI_INPROGRESS);
  }
  pthread_t thread;
  if (pthread_create(&thread, NULL, run_batch, batch) == 0) return pthread_detach(thread);
  free(batch);
  for (int i = 0; i < count; ++i) {
    if (requests[i] != NULL) set_result(requests[i], EAI_AGAIN);
  }
  return EAI_AGAIN;
}

static int count_unfinished(const struct gaicb* const requests[], int count) {
  int unfinished = 0;
  for (int i = 0; i < count; ++i) {
    unfinished += requests[i] != NULL && requests[i]->__return == EAI_INPROGRESS;
  }
  return unfinished;
}

INTERPOSED int gai_suspend(const struct gaicb* const requests[], int count,
                           const struct timespec* timeout) {
  struct timespec deadline;
  clock_gettime(CLOCK_MONOTONIC, &deadline);
  if (timeout != NULL) {
    const long nanoseconds = deadline.tv_nsec + timeout->tv_nsec;
    deadline.tv_sec += timeout->tv_sec + nanoseconds / 1000000000;
    deadline.tv_nsec = nanoseconds % 1000000000;
  }
  pthread_mutex_lock(&lock);
  const int before = count_unfinished(requests, count);
  int result = before == 0 ? EAI_ALLDONE : 0;
  while (result == 0 && count_unfinished(requests, count) == before) {
    if (timeout == NULL) {
      pthread_cond_wait(&finished, &lock);
    } else if (pthread_cond_clockwait(&finished, &lock, CLOCK_MONOTONIC, &deadline) != 0) {
      result = EAI_AGAIN;
    }
  }
  pthread_mutex_unlock(&lock);
  return result;
}

/* A request counts as under way from the start, and so cannot be cancelled. */
INTERPOSED int gai_cancel(struct gaicb* request) {
  return request != NULL && gai_error(request) == EAI_INPROGRESS ? EAI_NOTCANCELED : EAI_ALLDONE;
}

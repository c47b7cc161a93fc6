/* Threads come from the host's libc, which sets up and tears down only its own state in them. This
 * file forwards their creation, and does the same work for this namespace's libc. */
#include "threading.h"

#include <errno.h>
#include <execinfo.h>
#include <locale.h>
#include <resolv.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <threads.h>

#include "keys.h"
#include "libc.h"
#include "malloc_cache.h"
#include "priority_ceilings.h"
#include "thread_locals.h"

static size_t static_tls_size;

/* libc's thread-locals are all in static TLS, so one lies at a fixed distance from errno. */
static ptrdiff_t resolver_pointer_offset;
static __thread struct __res_state resolver;

static struct __res_state** resolver_pointer(void) {
  return (struct __res_state**)((char*)&errno + resolver_pointer_offset);
}

static __thread bool is_exiting_thread;

void become_exiting_thread(void) { is_exiting_thread = true; }

static void enter_thread(void) {
  adopt_malloc_cache();
  uselocale(LC_GLOBAL_LOCALE); /* also sets the thread's ctype tables */
  if (resolver_pointer_offset != 0) *resolver_pointer() = &resolver;
}

static void run_thread_destructors(void* unused) {
  (void)unused;
  run_thread_local_destructors();
  run_key_destructors();
}

static void leave_thread(void) {
  if (!is_exiting_thread) run_thread_destructors(NULL);
  if (resolver.nscount != 0) res_nclose(&resolver);
  /* The second call frees the message that the first has delivered. */
  if (own_libc()->dlerror() != NULL) own_libc()->dlerror();
  free_priority_ceilings();
  pass_on_malloc_cache();
}

static void* probe(void* unused) {
  find_malloc_words();
  return unused;
}

/* A libc that has never created a thread skips the locks in stdio. This is the only thread that
 * this one creates, on a stack that stays out of the cache which all libcs share. */
static void create_first_thread(void) {
  const size_t size = static_tls_size + ((size_t)1 << 20);
  void* stack = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_t thread;
  if (stack != MAP_FAILED && pthread_attr_setstack(&attributes, stack, size) == 0 &&
      own_libc()->pthread_create(&thread, &attributes, probe, NULL) == 0) {
    pthread_join(thread, NULL);
  } else {
    report_shortfall("a first thread could not be started, so stdio is not safe across threads");
  }
  pthread_attr_destroy(&attributes);
  if (stack != MAP_FAILED) munmap(stack, size);
}

void set_up_threads(void) {
  /* The first call is on the loading thread, before this namespace has any other. */
  static bool has_started;
  if (has_started) return;
  has_started = true;
  bh_link->enter_thread = enter_thread;
  bh_link->leave_thread = leave_thread;
  set_up_thread_locals();

  void (*static_tls_info)(size_t*, size_t*) = __extension__(void (*)(size_t*, size_t*))
      private_symbol("_dl_get_tls_static_info",
                     "no _dl_get_tls_static_info, so threads with small stacks will not start");
  size_t alignment = 0;
  if (static_tls_info != NULL) static_tls_info(&static_tls_size, &alignment);

  char* pointer = private_symbol("__resp", "no __resp, so threads will share one DNS resolver");
  if (pointer != NULL) resolver_pointer_offset = pointer - (char*)&errno;

  find_libc_thread_block();
  bh_link->share_signals(bh_link, create_first_thread);
}

struct start {
  void* (*routine)(void*);
  void* argument;
};

static void* run_thread_in_child(void* data) {
  const struct start start = *(struct start*)data;
  free(data);
  void* result = NULL;
  pthread_cleanup_push(run_thread_destructors, NULL);
  result = start.routine(start.argument);
  pthread_cleanup_pop(1);
  return result;
}

static void* do_nothing(void* unused) { return unused; }

/* The parent's stacks wait in libc's cache, and to use one again libc would free the host's blocks
 * that it refers to. Giving back a stack that is larger than the cache's limit empties the cache.
 */
static void empty_stack_cache(void) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, (size_t)257 << 20);
  pthread_t thread;
  if (own_libc()->pthread_create(&thread, &attributes, do_nothing, NULL) == 0)
    pthread_join(thread, NULL);
  pthread_attr_destroy(&attributes);
}

/* The host's locks may be held in the child of a fork, and this libc is the only one at work there.
 */
static int create_thread_in_child(pthread_t* thread, const pthread_attr_t* attributes,
                                  struct start given) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, empty_stack_cache);
  struct start* start = malloc(sizeof *start);
  if (start == NULL) return EAGAIN;
  *start = given;
  const int error = own_libc()->pthread_create(thread, attributes, run_thread_in_child, start);
  if (error != 0) free(start);
  return error;
}

INTERPOSED int pthread_create(pthread_t* thread, const pthread_attr_t* given,
                              void* (*routine)(void*), void* argument) {
  set_up_threads();
  pthread_attr_t defaults;
  if (given == NULL && pthread_getattr_default_np(&defaults) != 0) return EAGAIN;
  /* A shallow copy, which shares the original's CPU set and so is not destroyed. */
  pthread_attr_t attributes = given != NULL ? *given : defaults;

  /* The reserve of static TLS for all namespaces comes out of every stack that libc allocates. */
  void* bottom = NULL;
  size_t size = 0;
  pthread_attr_getstack(&attributes, &bottom, &size);
  if (bottom == NULL || (uintptr_t)bottom + size == 0) {
    pthread_attr_getstacksize(&attributes, &size);
    pthread_attr_setstacksize(&attributes, size + static_tls_size);
  }

  const int error =
      in_worker() ? bh_link->create_thread(bh_link, thread, &attributes, routine, argument)
                  : create_thread_in_child(thread, &attributes, (struct start){routine, argument});
  if (given == NULL) pthread_attr_destroy(&defaults);
  return error;
}

struct c11_start {
  thrd_start_t routine;
  void* argument;
};

static void* run_c11_thread(void* data) {
  const struct c11_start start = *(struct c11_start*)data;
  free(data);
  /* NOLINTNEXTLINE(performance-no-int-to-ptr): this is how thrd_join expects the result */
  return (void*)(intptr_t)start.routine(start.argument);
}

INTERPOSED int thrd_create(thrd_t* thread, thrd_start_t routine, void* argument) {
  struct c11_start* start = malloc(sizeof *start);
  if (start == NULL) return thrd_nomem;
  *start = (struct c11_start){routine, argument};
  if (pthread_create(thread, NULL, run_c11_thread, start) == 0) return thrd_success;
  free(start);
  return thrd_error;
}

static void* cancel_self_in_vain(void* unused) {
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
  own_libc()->pthread_cancel(pthread_self());
  return unused;
}

/* libc installs its handler at the first pthread_cancel, which needs a thread to aim at. */
static void install_cancel_handler(void) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, cancel_self_in_vain, NULL) == 0) pthread_join(thread, NULL);
}

static void share_cancel_handler(void) {
  int state = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
  /* Has libc load its unwinder here: that takes the loader's lock, which this thread may hold. */
  void* frame = NULL;
  backtrace(&frame, 1);
  bh_link->share_signals(bh_link, install_cancel_handler);
  pthread_setcancelstate(state, NULL);
}

INTERPOSED int pthread_cancel(pthread_t thread) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  set_up_threads();
  if (in_worker()) pthread_once(&once, share_cancel_handler);
  return own_libc()->pthread_cancel(thread);
}

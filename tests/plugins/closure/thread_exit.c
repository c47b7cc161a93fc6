/* A bolt that needs libc alone. For its pthread_exit, glibc loads an unwinder. */
#include <bulkhead/abi.h>
#include <pthread.h>

static void* leave(void* result) { pthread_exit(result); }

static bh_status create(const bh_context* context, void** self) {
  pthread_t thread;
  pthread_create(&thread, NULL, leave, (void*)context);
  pthread_join(thread, self);
  return BH_OK;
}

static bh_status execute(void* self, const bh_tuple* input) { return BH_OK; }

static const bh_bolt_calls calls = {.size = sizeof calls, .create = create, .execute = execute};
BH_ANNOTATE(annotation, BH_BOLT, &calls, "Leave\0leave");

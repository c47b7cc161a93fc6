/* A bolt on the bare ABI.
 *
 *   cc -shared -fPIC -I PREFIX/include upper.c -o libupper.so
 *   echo hello | bulkhead run .
 */
#include <bulkhead/abi.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static bh_status fail(const bh_context* context, const char* reason) {
  context->host->set_error((bh_text){reason, strlen(reason)});
  return BH_FAILED;
}

/* The context is all the state that this bolt needs, so it serves as the instance. */
static bh_status create(const bh_context* context, void** self) {
  *self = (void*)context;
  return BH_OK;
}

static bh_status execute(void* self, const bh_tuple* input) {
  const bh_context* context = self;
  bh_value line = input->values[0];
  if (line.type != BH_STRING) return fail(context, "the first field must be a string");

  char* upper = malloc((size_t)line.count + 1);
  if (upper == NULL) return fail(context, "out of memory");
  for (uint32_t i = 0; i < line.count; ++i)
    upper[i] = (char)toupper((unsigned char)line.as.data[i]);
  line.as.data = upper;
  const bh_status status = context->host->emit(context->task, &line, 1);
  free(upper);
  return status;
}

static const bh_bolt_calls calls = {.size = sizeof calls, .create = create, .execute = execute};

/* The owner, the class's name, and its one field. */
BH_ANNOTATE(upper_annotation, BH_BOLT, &calls, "Upper\0upper\0line");

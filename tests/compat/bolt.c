// Runs a probe in a bolt. Its input has two names: its own, and that of a neighbour in the worker.
// It writes its answer to NAME.answer. The two start together, and neither ends before the other.
// If the neighbour never comes, the answer goes to NAME.alone.
#include <bulkhead/abi.h>
#include <unistd.h>

#include "probe.h"

enum { LONGEST_NAME = 64, PATIENCE_MS = 30000, POLL_MS = 10 };

static void publish(const char* name, const char* ending, const char* text) {
  char path[2 * LONGEST_NAME];
  snprintf(path, sizeof path, "/work/%s.%s", name, ending);
  FILE* file = fopen(path, "w");
  if (file == NULL) abort();
  fputs(text, file);
  fclose(file);
}

static int await(const char* name, const char* ending) {
  char path[2 * LONGEST_NAME];
  snprintf(path, sizeof path, "/work/%s.%s", name, ending);
  for (int waited = 0; waited < PATIENCE_MS; waited += POLL_MS) {
    if (access(path, F_OK) == 0) return 1;
    usleep(POLL_MS * 1000);
  }
  return 0;
}

static bh_status create(const bh_context* context, void** self) {
  *self = (void*)context;
  return BH_OK;
}

static bh_status execute(void* self, const bh_tuple* input) {
  (void)self;
  char line[LONGEST_NAME];
  char own[LONGEST_NAME];
  char neighbour[LONGEST_NAME];
  snprintf(line, sizeof line, "%.*s", (int)input->values[0].count,
           (const char*)input->values[0].as.data);
  if (sscanf(line, "%s %s", own, neighbour) != 2) abort();
  publish(own, "ready", "");
  const int has_neighbour = await(neighbour, "ready");
  publish(own, has_neighbour ? "answer" : "alone", probe());
  if (has_neighbour) await(neighbour, "answer");
  return BH_OK;
}

static const bh_bolt_calls calls = {.size = sizeof calls, .create = create, .execute = execute};
BH_ANNOTATE(annotation, BH_BOLT, &calls, "Probe\0probe");

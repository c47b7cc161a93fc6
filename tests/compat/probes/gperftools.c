// gperftools: replaces malloc, and profiles the processor
// debian: libgoogle-perftools-dev
// flags: -ltcmalloc -lprofiler
// answer: 20 samples

#include <gperftools/profiler.h>
#include <time.h>

#include "probe.h"

const char* probe(void) {
  REQUIRE(ProfilerStart(answer("%s/profile", new_folder())));
  struct ProfilerState state = {0};
  for (const time_t start = time(NULL); state.samples_gathered < 20;
       ProfilerGetCurrentState(&state)) {
    REQUIRE(time(NULL) < start + 20);
    free(strdup(TEXT));
  }
  ProfilerStop();
  return "20 samples";
}

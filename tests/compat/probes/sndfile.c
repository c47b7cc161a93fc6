// libsndfile: writes FLAC, and reads it
// debian: libsndfile1-dev
// flags: -lsndfile
// answer: 1 2 3

#include <sndfile.h>

#include "probe.h"

const char* probe(void) {
  const char* path = answer("%s/a.flac", new_folder());
  SF_INFO format = {.samplerate = 8000, .channels = 1, .format = SF_FORMAT_FLAC | SF_FORMAT_PCM_16};
  SNDFILE* file = sf_open(path, SFM_WRITE, &format);
  sf_write_short(file, (short[]){1, 2, 3}, 3);
  sf_close(file);
  short samples[3];
  REQUIRE(sf_read_short(sf_open(path, SFM_READ, &(SF_INFO){0}), samples, 3) == 3);
  return answer("%d %d %d", samples[0], samples[1], samples[2]);
}

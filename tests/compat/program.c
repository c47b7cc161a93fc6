// Runs a probe in an ordinary program, and writes its answer to the file that is named.
#include "probe.h"

int main(int count, char** arguments) {
  FILE* output = count == 2 ? fopen(arguments[1], "w") : NULL;
  return output == NULL || fputs(probe(), output) < 0 || fclose(output) != 0;
}

// Reads freed memory, for a sanitizer or valgrind to find.
#include <cstdlib>

#include "answer.hpp"

int read_after_free() {
  auto* volatile block = static_cast<int*>(std::calloc(1, sizeof(int)));
  std::free(block);
  return *block;
}
ANSWER(read_after_free, "heap-bug");

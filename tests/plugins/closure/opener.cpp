// Opens a library that it is not linked to, as OPEN_LIBRARY names it.
#include <dlfcn.h>

#include "../answer.hpp"

std::string open_and_call() {
  const char* name = std::getenv("OPEN_LIBRARY");
  void* library = dlopen(name != nullptr ? name : "liba.so", RTLD_NOW | RTLD_GLOBAL);
  if (library == nullptr) return dlerror();
  const auto function = reinterpret_cast<const char* (*)()>(dlsym(library, "a"));
  return function != nullptr ? function() : "opened";
}
ANSWER(open_and_call, "opener");

// Opening libraries and looking up symbols, as a program would. Each bolt emits "ok", or throws.
#include <dlfcn.h>
#include <pthread.h>

#include <fstream>
#include <mutex>

#include "answer.hpp"

extern "C" [[gnu::visibility("default")]] int exported_by_the_plugin() { return 42; }

namespace {

int call(void* library, const char* name) {
  const auto function = reinterpret_cast<int (*)()>(dlsym(library, name));
  EXPECT(function != nullptr);
  return function();
}

const char* open_self() {
  for (void* self : {dlopen(nullptr, RTLD_NOW), dlopen(nullptr, RTLD_NOW | RTLD_GLOBAL),
                     dlmopen(LM_ID_BASE, nullptr, RTLD_NOW)})
    EXPECT(self != nullptr && call(self, "exported_by_the_plugin") == 42);
  return "ok";
}
ANSWER(open_self, "dlopen-self");

/// It leaves the lower library open, so another namespace would find it if the scope were shared.
const char* open_global() {
  static std::mutex mutex;
  static void* lower = nullptr;
  const std::lock_guard lock(mutex);
  if (lower != nullptr) EXPECT(dlclose(lower) == 0);
  EXPECT(dlopen(UPPER_LIBRARY, RTLD_NOW) == nullptr && dlerror() != nullptr);
  void* local = dlopen(LOWER_LIBRARY, RTLD_NOW);
  EXPECT(local != nullptr && dlsym(RTLD_DEFAULT, "lower_value") == nullptr);
  lower = dlopen(LOWER_LIBRARY, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
  EXPECT(lower == local && dlclose(local) == 0);
  // Not by RTLD_DEFAULT, which would tie the library to this plugin for good.
  auto* value = static_cast<int*>(dlsym(dlopen(nullptr, RTLD_NOW), "lower_value"));
  EXPECT(value != nullptr && std::exchange(*value, 5) == 0);
  void* upper = dlopen(UPPER_LIBRARY, RTLD_NOW);
  EXPECT(upper != nullptr && call(upper, "upper_value") == 5 && dlclose(upper) == 0);
  return "ok";
}
ANSWER(open_global, "dlopen-global");

const char* open_global_at_load() {
  EXPECT(dlsym(RTLD_DEFAULT, "ns_initparse") != nullptr);
  return "ok";
}
/// This becomes a tail call, so the return address is in the loader.
[[gnu::constructor]] void open_at_load() { dlopen("libresolv.so.2", RTLD_NOW | RTLD_GLOBAL); }
ANSWER(open_global_at_load, "dlopen-global-at-load");

/// The library's first key would be the host's if its calls bound straight to libc.
const char* open_deep() {
  EXPECT(dlopen("libnot-there.so", RTLD_NOW | RTLD_DEEPBIND) == nullptr);
  EXPECT(std::string_view(dlerror()).starts_with("libnot-there.so"));
  EXPECT(dlopen("$ORIGIN/liblower.so", RTLD_NOW | RTLD_DEEPBIND) != nullptr);
  void* library = dlopen(DEEP_LIBRARY, RTLD_LAZY | RTLD_DEEPBIND);
  EXPECT(library != nullptr && call(library, "its_answer") == 7);
  const auto binding = reinterpret_cast<void* (*)()>(dlsym(library, "its_key_function"));
  EXPECT(binding() == reinterpret_cast<void*>(&pthread_key_create));
  return "ok";
}
ANSWER(open_deep, "dlopen-deep");

/// Foreign function interfaces get libc's functions so.
const char* look_up_in_libc() {
  for (const char* name : {"libc.so.6", "libpthread.so.0"}) {
    void* libc = dlopen(name, RTLD_NOW);
    EXPECT(dlsym(libc, "pthread_key_create") == reinterpret_cast<void*>(&pthread_key_create));
    EXPECT(dlsym(libc, "puts") == reinterpret_cast<void*>(&puts) && dlerror() == nullptr);
    EXPECT(dlsym(libc, "not_there") == nullptr && dlerror() != nullptr);
  }
  EXPECT(dlsym(RTLD_NEXT, "exported_by_the_plugin") == nullptr);
  EXPECT(dlvsym(RTLD_DEFAULT, "puts", "NO_SUCH_VERSION") == nullptr && dlerror() != nullptr);
  EXPECT(dlsym(RTLD_DEFAULT, "not_there") == nullptr);
  EXPECT(std::string_view(dlerror()).ends_with("not_there") && dlerror() == nullptr);
  return "ok";
}
ANSWER(look_up_in_libc, "dlsym-libc");

/// The library that is needed is opened first, so the loader lists it before its user.
const char* open_farewells() {
  static const struct Static {
    ~Static() { std::ofstream("farewells", std::ios::app) << "static\n"; }
  } object;
  EXPECT(dlopen(BASE_FAREWELL_LIBRARY, RTLD_NOW) != nullptr);
  EXPECT(dlopen(TOP_FAREWELL_LIBRARY, RTLD_NOW) != nullptr);
  return "ok";
}
ANSWER(open_farewells, "farewells");

}  // namespace

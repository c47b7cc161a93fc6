// What a program expects to have to itself. Each bolt emits "ok", or throws.
#include <dlfcn.h>
#include <iconv.h>
#include <pwd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>

#include "answer.hpp"

extern "C" [[gnu::visibility("default")]] int exported_by_the_plugin() { return 42; }

namespace {

const char* open_self() {
  void* self = dlopen(nullptr, RTLD_NOW);
  EXPECT(self != nullptr && dlsym(self, "exported_by_the_plugin") != nullptr);
  return "ok";
}
ANSWER(open_self, "dlopen-self");

const char* open_global() {
  void* library = dlopen("libresolv.so.2", RTLD_NOW | RTLD_GLOBAL);
  EXPECT(library != nullptr && dlopen("libnot-there.so", RTLD_NOW) == nullptr &&
         dlerror() != nullptr);
  return "ok";
}
ANSWER(open_global, "dlopen-global");

/// The library's first key would be the host's if its calls bound straight to libc.
const char* open_deep() {
  void* library = dlopen(DEEP_LIBRARY, RTLD_NOW | RTLD_DEEPBIND);
  EXPECT(library != nullptr);
  const auto binding = reinterpret_cast<void* (*)()>(dlsym(library, "its_key_function"));
  EXPECT(binding() == reinterpret_cast<void*>(&pthread_key_create));
  return "ok";
}
ANSWER(open_deep, "dlopen-deep");

/// Each namespace overwrites an inherited variable as it is loaded, with a value of its own.
const std::string own_value = std::to_string(reinterpret_cast<std::uintptr_t>(&own_value));
const bool inherited =
    std::getenv("HAZARD") != nullptr && std::getenv("HAZARD") == std::string("inherited");
const bool overwritten = setenv("HAZARD", own_value.c_str(), 1) == 0;

const char* environment() {
  EXPECT(inherited && overwritten && std::getenv("HAZARD") == own_value);
  EXPECT(std::getenv("GLIBC_TUNABLES") == nullptr);
  return "ok";
}
ANSWER(environment, "environment");

const char* same_group() {
  EXPECT(setgid(getgid()) == 0 && setuid(-1) == -1 && errno == EINVAL);
  return "ok";
}
ANSWER(same_group, "setgid");

const char* glibc_modules() {
  iconv_t converter = iconv_open("UTF-16", "ISO-8859-2");
  EXPECT(reinterpret_cast<std::intptr_t>(converter) != -1 && iconv_close(converter) == 0);
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 1024> buffer{};
  EXPECT(getpwuid_r(0, &entry, buffer.data(), buffer.size(), &found) == 0 && found != nullptr);
  return "ok";
}
ANSWER(glibc_modules, "glibc-modules");

const char* child_program() {
  FILE* child = popen("echo ok", "r");
  std::array<char, 8> line{};
  EXPECT(child != nullptr && std::fgets(line.data(), line.size(), child) != nullptr &&
         pclose(child) == 0);
  EXPECT(std::string(line.data()) == "ok\n");
  return "ok";
}
ANSWER(child_program, "popen");

/// The child calls the host, which must refuse and not hang, and then exits as any program does.
class Fork : public bulkhead::Bolt {
  void prepare(bulkhead::Context& context) override { context_ = &context; }

  void execute(const bulkhead::Tuple& /*input*/, bulkhead::Collector& out) override {
    const pid_t child = fork();
    if (child == 0) {
      context_->log().error("from the child");
      try {
        out.emit("from the child");
      } catch (const bulkhead::Error&) {
        std::exit(7);
      }
      _exit(0);
    }
    int status = 0;
    EXPECT(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 7);
    out.emit("ok");
  }

  bulkhead::Context* context_ = nullptr;
};
BULKHEAD_BOLT(Fork, "fork", "answer");

/// Leaves the flushing of a file to static destructors, and of another to stdio's end.
const char* unflushed() {
  static std::ofstream stream("stream.txt");
  static FILE* file = std::fopen("stdio.txt", "w");
  stream << "written";
  std::fputs("written", file);
  return "ok";
}
ANSWER(unflushed, "unflushed");

}  // namespace

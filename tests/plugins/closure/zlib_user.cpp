#include <sys/syscall.h>
#include <unistd.h>

#include "../answer.hpp"

extern "C" const char* zlibVersion();

std::string ask_zlib() {
  return std::string(zlibVersion()) + " in process " + std::to_string(getpid());
}
ANSWER(ask_zlib, "zlib-user");

long thread_id() { return syscall(SYS_gettid); }
ANSWER(thread_id, "thread-id");

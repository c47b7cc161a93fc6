// What a program expects to have to itself. Each bolt emits "ok", or throws.
#include <fcntl.h>
#include <iconv.h>
#include <pwd.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <barrier>
#include <csignal>
#include <cstring>
#include <fstream>
#include <list>
#include <thread>

#include "answer.hpp"

namespace {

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

/// Starting and ending threads keeps taking the locks of the worker's malloc.
const char* threads_in_children() {
  const auto one_thread = [] {
    int destroyed = 0;
    std::thread([&] {
      thread_local const std::shared_ptr<void> local(nullptr, [&](void*) { ++destroyed; });
    }).join();
    return destroyed == 1;
  };
  std::list<std::jthread> others;
  for (int i = 0; i < 3; ++i) {
    others.emplace_back([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) one_thread();
    });
  }
  for (int i = 0; i < 300; ++i) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(20);
      _exit(one_thread() ? 0 : 1);
    }
    int status = 0;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
  }
  return "ok";
}
ANSWER(threads_in_children, "fork-threads");

/// libc allocates these texts, and the worker's libc would free them when the thread ends.
const char* unknown_numbers() {
  constexpr int count = 24;
  std::atomic<int> right{0};
  for (int round = 0; round < 10; ++round) {
    std::barrier all(count);
    std::list<std::jthread> threads;
    for (int i = 0; i < count; ++i) {
      threads.emplace_back([&] {
        using Text = std::string_view;
        right += static_cast<int>(Text(std::strerror(-5)) == "Unknown error -5" &&
                                  Text(std::strerror(EPERM)) == "Operation not permitted" &&
                                  Text(strsignal(-5)) == "Unknown signal -5" &&
                                  Text(strsignal(SIGRTMIN + 1)) == "Real-time signal 1");
        all.arrive_and_wait();
      });
    }
  }
  EXPECT(right == 10 * count);
  return "ok";
}
ANSWER(unknown_numbers, "error-texts");

/// As LLVM's and Intel's OpenMP runtimes do, which abort if they find the name taken.
const char* register_openmp() {
  static const struct Registration {
    Registration() : descriptor(shm_open(name.c_str(), O_CREAT | O_EXCL | O_RDWR, 0600)) {
      in_folder = open(name.substr(1).c_str(), O_CREAT | O_EXCL | O_RDWR, 0600);
      std::this_thread::sleep_for(std::chrono::milliseconds(200));
    }
    ~Registration() {
      if (shm_unlink(name.c_str()) != 0 || unlink(name.substr(1).c_str()) != 0)
        std::puts("ERROR: not registered");
    }
    std::string name = "/__KMP_REGISTERED_LIB_" + std::to_string(getpid());
    int descriptor;
    int in_folder = -1;  ///< where they register on a node with no shared memory
  } registration;
  EXPECT(registration.descriptor >= 0 && registration.in_folder >= 0);
  return "ok";
}
ANSWER(register_openmp, "openmp-registration");

/// Leaves the flushing of a file to static destructors, and of another to stdio's end.
const char* unflushed() {
  static std::ofstream stream("stream.txt");
  static FILE* file = std::fopen("stdio.txt", "w");
  stream << "written";
  std::fputs("written", file);
  return "ok";
}
ANSWER(unflushed, "unflushed");

bool is_leaving_child = false;

[[gnu::destructor]] void leave_with_own_status() {
  if (is_leaving_child) _exit(7);
}

const char* exit_in_child() {
  const pid_t child = fork();
  if (child == 0) {
    is_leaving_child = true;
    std::exit(0);
  }
  int status = 0;
  EXPECT(waitpid(child, &status, 0) == child && status == W_EXITCODE(7, 0));
  return "ok";
}
ANSWER(exit_in_child, "fork-destructors");

}  // namespace

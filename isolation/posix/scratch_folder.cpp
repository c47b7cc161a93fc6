#include "isolation/posix/scratch_folder.hpp"

#include <csignal>
#include <cstdlib>
#include <mutex>
#include <set>
#include <thread>

#include "isolation/posix/descriptor.hpp"

namespace bulkhead::posix {
namespace {

std::mutex scratch_mutex;
std::set<std::filesystem::path> scratch_folders;

}  // namespace

std::filesystem::path temporary_folder() {
  const char* chosen = std::getenv("TMPDIR");
  return chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
}

ScratchFolder::ScratchFolder(const std::filesystem::path& prefix) {
  std::string name = prefix.string() + "XXXXXX";
  const std::lock_guard lock(scratch_mutex);
  if (mkdtemp(name.data()) == nullptr) {
    throw_errno("cannot make a folder in " + prefix.parent_path().string());
  }
  path_ = *scratch_folders.insert(name).first;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
  const std::lock_guard lock(scratch_mutex);
  scratch_folders.erase(path_);
}

void ScratchFolder::remove_when_interrupted(std::function<bool()> handle) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler == SIG_DFL) sigaddset(&signals, signal);
  }
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread([signals, handle = std::move(handle)] {
    int signal = 0;
    do {
      sigwait(&signals, &signal);
    } while (handle());
    const std::lock_guard lock(scratch_mutex);
    for (const std::filesystem::path& folder : scratch_folders) {
      // Another thread may be adding files meanwhile.
      std::error_code ignored;
      for (int i = 0; i < 10 && exists(folder, ignored); ++i) remove_all(folder, ignored);
    }
    pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
    std::raise(signal);
  }).detach();
}

}  // namespace bulkhead::posix

// Loads a library set with dlmopen.
#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "isolation/elf/root_object.hpp"
#include "isolation/elf/shared_object.hpp"
#include "isolation/namespace/library_set.hpp"
#include "isolation/namespace/outermost.hpp"
#include "isolation/namespace/threads.hpp"
#include "isolation/posix/descriptor.hpp"

namespace bulkhead::isolation {
namespace {

namespace fs = std::filesystem;

class LinkerNamespace final : public LibrarySet {
 public:
  LinkerNamespace(LoadPlan wanted, fs::path runtime)
      : LibrarySet(std::move(wanted)),
        runtime_path_(std::move(runtime)),
        root_file_(posix::checked(memfd_create("bulkhead-root", MFD_CLOEXEC), "memfd_create")),
        // Not /proc/self, which a debugger would take for its own.
        root_path_(fmt::format("/proc/{}/fd/{}", getpid(), root_file_.get())) {
    runtime_.root_path = root_path_.c_str();
    runtime_.output = plan().output;
    runtime_.error = plan().error;
    runtime_.own_threads = context_for("a thread of its own");
    runtime_.ending_threads = context_for("thread-local destructors");
    posix::write_all(root_file_, elf::write_root_object(describe_root()), "the root object");

    void* root = nullptr;
    {
      const ContextScope scope(&loading_);
      runtime_.loading = 1;
      call_as_outermost([&] { root = dlmopen(LM_ID_NEWLM, root_path_.c_str(), RTLD_NOW); });
      std::atomic_ref(runtime_.loading) = 0;
    }
    if (root == nullptr) throw_load_error(dlerror());
    dlinfo(root, RTLD_DI_LMID, &id_);
    isolation::attach_thread(runtime_);
  }

  [[nodiscard]] const std::byte* base(const fs::path& library) const override {
    void* handle = dlmopen(id_, library.c_str(), RTLD_NOW | RTLD_NOLOAD);
    if (handle == nullptr) throw_load_error(library.string() + " was not loaded");
    link_map* map = nullptr;
    dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map));
    return reinterpret_cast<const std::byte*>(map->l_addr);  // NOLINT(performance-no-int-to-ptr)
  }

  [[nodiscard]] std::vector<fs::path> mapped() const override {
    std::vector<fs::path> paths;
    runtime_.each_library(
        [](void* all, const char* path) {
          static_cast<std::vector<fs::path>*>(all)->emplace_back(path);
        },
        &paths);
    std::erase_if(
        paths, [&](const fs::path& path) { return path == root_path_ || path == runtime_path_; });
    return paths;
  }

  void attach_thread() override { isolation::attach_thread(runtime_); }

  void finalize() override {
    attach_thread();
    const ContextScope scope(&finalizing_);
    runtime_.finalize();
  }

  [[nodiscard]] int leftovers() const override { return runtime_.threads + runtime_.timers(); }

  [[nodiscard]] std::vector<std::string> shortfalls() const override {
    std::vector<std::string> all;
    for (const char* shortfall : runtime_.shortfalls) {
      if (shortfall != nullptr) all.emplace_back(shortfall);
    }
    return all;
  }

 private:
  [[nodiscard]] elf::RootObject describe_root() const {
    std::vector<std::string> sonames;
    std::set<std::string> needed;
    for (const LibraryFile& library : plan().libraries) {
      const elf::SharedObject object = elf::read_shared_object(library.path);
      if (library.name.starts_with("libasan.") || library.name.starts_with("libtsan.")) {
        throw std::runtime_error(library.name + " cannot be loaded into a linker namespace\n" +
                                 "  run a sanitized plugin with bulkhead run --no-isolation");
      }
      sonames.push_back(object.soname);
      needed.insert(object.needed.begin(), object.needed.end());
    }

    elf::RootObject root{.symbol = "bh_link", .pointer = static_cast<const bh_link*>(&runtime_)};
    std::vector<std::string> folders;
    for (std::size_t i = 0; const LibraryFile& library : plan().libraries) {
      // The loader knows a library by its SONAME and by the name that it was asked for. One that
      // lacks the SONAME which others need has to be asked for by that name.
      const bool by_name = sonames[i++] != library.name && needed.contains(library.name);
      root.needed.push_back(by_name ? library.name : library.path.string());
      if (by_name) folders.push_back(library.path.parent_path());
    }
    root.rpath = fmt::to_string(fmt::join(folders, ":"));
    // Last on the list still comes before libc, and is initialised first. A library that wraps a
    // libc function through RTLD_NEXT, as jemalloc does with pthread_create, finds the runtime's.
    root.needed.push_back(runtime_path_);
    return root;
  }

  fs::path runtime_path_;
  posix::Descriptor root_file_;
  std::string root_path_;
  Context loading_ = context_for("static constructors");
  Context finalizing_ = context_for("static destructors");
  Runtime runtime_;
  Lmid_t id_ = 0;
};

}  // namespace

LibrarySet& load_isolated(LoadPlan plan, const fs::path& runtime) {
  return *new LinkerNamespace(std::move(plan), runtime);
}

}  // namespace bulkhead::isolation

// Loads a library set with dlmopen.
#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include "isolation/elf/root_object.hpp"
#include "isolation/elf/shared_object.hpp"
#include "isolation/namespace/exclusive_runtimes.hpp"
#include "isolation/namespace/library_set.hpp"
#include "isolation/namespace/outermost.hpp"
#include "isolation/namespace/signals.hpp"
#include "isolation/namespace/threads.hpp"
#include "isolation/posix/descriptor.hpp"

namespace bulkhead::isolation {
namespace {

namespace fs = std::filesystem;

/// An object in memory that the loader can open.
class ObjectFile {
 public:
  explicit ObjectFile(const elf::RootObject& object)
      : file_(posix::checked(memfd_create("bulkhead-root", MFD_CLOEXEC), "memfd_create")),
        // Not /proc/self, which a debugger would take for its own.
        path_(fmt::format("/proc/{}/fd/{}", getpid(), file_.get())) {
    posix::write_all(file_, elf::write_root_object(object), "the root object");
  }

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  posix::Descriptor file_;
  std::string path_;
};

/// Also redirects paths, and makes the parents that some libraries are opened by; see
/// runtime/loading.c.
class RuntimeWithParents : public Runtime {
 public:
  RuntimeWithParents(fs::path library, const Redirects& redirects)
      : library_(std::move(library)), redirects_(redirects) {
    make_parent = [](bh_link* link, const char* needed, const char* folders) -> const char* {
      try {
        return of(link).parent_of(needed, folders).path().c_str();
      } catch (const std::exception&) {
        return nullptr;
      }
    };
    if (redirects.copies.empty()) return;
    redirect = [](bh_link* link, const char* path, char* buffer) {
      return of(link).redirects_.file(path, buffer);
    };
    redirect_library = [](bh_link* link, const char* name, char* buffer) {
      return of(link).redirects_.library(name, buffer);
    };
    needs_parent = [](bh_link* link, const char* path) {
      return of(link).needs_of(path).empty() ? 0 : 1;
    };
  }

  [[nodiscard]] const fs::path& library() const { return library_; }

  [[nodiscard]] bool is_parent(const fs::path& path) const {
    const std::lock_guard lock(mutex_);
    return std::ranges::any_of(parents_, [&](const auto& it) { return it.second.path() == path; });
  }

 private:
  static RuntimeWithParents& of(bh_link* link) { return *static_cast<RuntimeWithParents*>(link); }

  [[nodiscard]] std::vector<std::string> needs_of(const char* path) const {
    try {
      return redirects_.needs_of(path);
    } catch (const std::exception&) {
      return {};  // The loader will say what is wrong with it.
    }
  }

  const ObjectFile& parent_of(const std::string& needed, const std::string& folders) {
    elf::RootObject parent{{needed}, folders, "bh_link", static_cast<bh_link*>(this)};
    std::ranges::move(needs_of(needed.c_str()), std::back_inserter(parent.needed));
    parent.needed.push_back(library_);
    const std::lock_guard lock(mutex_);
    return parents_.try_emplace({needed, folders}, parent).first->second;
  }

  fs::path library_;
  const Redirects& redirects_;
  mutable std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, ObjectFile> parents_;
};

class LinkerNamespace final : public LibrarySet {
 public:
  LinkerNamespace(LoadPlan wanted, fs::path runtime)
      : LibrarySet(std::move(wanted)),
        runtime_(std::move(runtime), plan().redirects),
        root_(describe_root()) {
    claim_exclusive_runtimes(library_names(), plan().topology);
    serve_threads(runtime_);
    serve_signals(runtime_);
    runtime_.root_path = root_.path().c_str();
    runtime_.output = plan().output;
    runtime_.error = plan().error;
    runtime_.own_threads = context_for("a thread of its own");
    runtime_.ending_threads = context_for("thread-local destructors");

    void* root = nullptr;
    {
      const ContextScope scope(&loading_);
      runtime_.loading = 1;
      call_as_outermost([&] { root = dlmopen(LM_ID_NEWLM, runtime_.root_path, RTLD_NOW); });
      std::atomic_ref(runtime_.loading) = 0;
    }
    if (root == nullptr) throw_load_error(dlerror());
    dlinfo(root, RTLD_DI_LMID, &id_);
    isolation::attach_thread(runtime_);
  }

  void add(const LibraryFile& library) override {
    attach_thread();
    const ContextScope scope(&loading_);
    void* handle = nullptr;
    call_as_outermost([&] { handle = dlmopen(id_, library.path.c_str(), RTLD_NOW); });
    if (handle == nullptr) throw_load_error(dlerror());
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
    std::erase_if(paths, [&](const fs::path& path) {
      return path == root_.path() || path == runtime_.library() || runtime_.is_parent(path);
    });
    return paths;
  }

  void attach_thread() override { isolation::attach_thread(runtime_); }

  void finalize() override {
    attach_thread();
    const ContextScope scope(&finalizing_);
    runtime_.finalize();
    retire_signal_handlers(runtime_);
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
  /// Also of those that the node supplies, and of those that may be opened later.
  [[nodiscard]] std::set<std::string> library_names() const {
    std::set<std::string> names;
    for (const std::string& path : plan().bundled) names.insert(fs::path(path).filename());
    for (const LibraryFile& library : plan().libraries) {
      const std::vector<std::string> needed = elf::read_shared_object(library.path).needed;
      names.insert(needed.begin(), needed.end());
      names.insert(library.name);
    }
    return names;
  }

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
    root.needed.push_back(runtime_.library());
    return root;
  }

  RuntimeWithParents runtime_;
  ObjectFile root_;
  Context loading_ = context_for("static constructors");
  Context finalizing_ = context_for("static destructors");
  Lmid_t id_ = 0;
};

}  // namespace

LibrarySet& load_isolated(LoadPlan plan, const fs::path& runtime) {
  return *new LinkerNamespace(std::move(plan), runtime);
}

}  // namespace bulkhead::isolation

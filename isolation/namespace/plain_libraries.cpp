// Loads a library set with dlopen, where sanitizers and valgrind can see its heap.
#include <dlfcn.h>
#include <link.h>

#include <boost/dll/shared_library.hpp>
#include <list>
#include <map>
#include <mutex>

#include "isolation/elf/shared_object.hpp"
#include "isolation/namespace/library_set.hpp"
#include "isolation/namespace/outermost.hpp"

namespace bulkhead::isolation {
namespace {

namespace dll = boost::dll;

class PlainLibraries final : public LibrarySet {
 public:
  explicit PlainLibraries(LoadPlan wanted) : LibrarySet(std::move(wanted)) {
    const ContextScope scope(&loading_);
    for (const LibraryFile& library : plan().libraries) open(library);
  }

  void add(const LibraryFile& library) override {
    const std::lock_guard lock(mutex_);
    const ContextScope scope(&loading_);
    open(library);
  }

  [[nodiscard]] const std::byte* base(const std::filesystem::path& library) const override {
    const std::lock_guard lock(mutex_);
    link_map* map = nullptr;
    dlinfo(opened_.at(library).native(), RTLD_DI_LINKMAP, static_cast<void*>(&map));
    return reinterpret_cast<const std::byte*>(map->l_addr);  // NOLINT(performance-no-int-to-ptr)
  }

 private:
  /// What a library needs goes first, so that the bundle's files are found by their sonames.
  void open(const LibraryFile& library) {
    const auto [entry, added] = opened_.try_emplace(library.path);
    if (!added) return;
    for (const std::string& name : elf::read_shared_object(library.path).needed) {
      for (const LibraryFile& other : plan().libraries) {
        if (other.name == name) open(other);
      }
    }
    std::error_code error;
    call_as_outermost([&, &opened = entry->second] {
      opened.load(library.path, error, dll::load_mode::rtld_now | dll::load_mode::rtld_local);
    });
    if (error) {
      const char* reason = dlerror();
      opened_.erase(entry);
      throw_load_error(reason != nullptr ? reason : error.message());
    }
  }

  Context loading_ = context_for("static constructors");
  mutable std::mutex mutex_;
  std::map<std::filesystem::path, dll::shared_library> opened_;
};

}  // namespace

LibrarySet& load_plainly(LoadPlan plan) {
  // Kept reachable, so that a leak checker has only the plugin's leaks to report.
  static auto* const all = new std::list<PlainLibraries>;
  return all->emplace_back(std::move(plan));
}

}  // namespace bulkhead::isolation

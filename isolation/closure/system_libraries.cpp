#include "isolation/closure/system_libraries.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <sstream>

namespace bulkhead::closure {
namespace {

namespace fs = std::filesystem;

// The layout of /etc/ld.so.cache. String offsets count from the start of the header.
constexpr std::string_view cache_magic = "glibc-ld.so.cache1.1";
constexpr std::size_t cache_header_size = 48;

struct CacheEntry {
  std::int32_t flags;
  std::uint32_t name;
  std::uint32_t path;
  std::uint32_t unused;
  std::uint64_t hardware;
};

}  // namespace

bool is_glibc(const fs::path& library) {
  static const std::vector<std::string> names{
      "ld-linux*.so.*", "libc.so.6",         "libm.so.6",
      "libmvec.so.1",   "libdl.so.2",        "libpthread.so.0",
      "librt.so.1",     "libutil.so.1",      "libresolv.so.2",
      "libanl.so.1",    "libnsl.so.1",       "libBrokenLocale.so.1",
      "libnss_*.so.2",  "libthread_db.so.1", "libc_malloc_debug.so.0"};
  return matches_any(library, names) || library.parent_path().filename() == "gconv";
}

bool matches_any(const fs::path& library, const std::vector<std::string>& patterns) {
  return std::ranges::any_of(patterns, [name = library.filename()](const std::string& pattern) {
    return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
  });
}

SystemLibraries::SystemLibraries() {
  std::ostringstream content;
  content << std::ifstream("/etc/ld.so.cache", std::ios::binary).rdbuf();
  std::string cache = std::move(content).str();
  cache.erase(0, cache.find(cache_magic));
  if (cache.size() < cache_header_size) return;
  std::uint32_t count = 0;
  std::memcpy(&count, &cache[cache_magic.size()], sizeof count);
  for (std::size_t at = cache_header_size; count > 0 && at + sizeof(CacheEntry) <= cache.size();
       at += sizeof(CacheEntry), --count) {
    CacheEntry entry{};
    std::memcpy(&entry, &cache[at], sizeof entry);
    // A build for this machine's instruction set might not run on the node.
    if (entry.hardware == 0 && entry.name < cache.size() && entry.path < cache.size()) {
      cache_.emplace(&cache[entry.name], &cache[entry.path]);
    }
  }
}

std::vector<fs::path> SystemLibraries::candidates(const std::string& name) const {
  std::vector<fs::path> paths;
  for (auto [at, end] = cache_.equal_range(name); at != end; ++at) paths.push_back(at->second);
  for (const char* folder : {"/" BULKHEAD_SYSTEM_LIB, "/usr/" BULKHEAD_SYSTEM_LIB, "/lib64",
                             "/usr/lib64", "/lib", "/usr/lib"}) {
    paths.push_back(fs::path(folder) / name);
  }
  return paths;
}

}  // namespace bulkhead::closure

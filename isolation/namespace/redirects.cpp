#include "isolation/namespace/redirects.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>

#include "isolation/elf/shared_object.hpp"

namespace bulkhead::isolation {
namespace {

/// Without ".", ".." and empty parts. `path` is absolute, and shorter than the buffer.
std::string_view normalize(std::string_view path, char* buffer) {
  std::size_t size = 0;
  while (!path.empty()) {
    const std::string_view part = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(part.size() + 1, path.size()));
    if (part == "..") {
      size = size == 0 ? 0 : std::string_view(buffer, size).rfind('/');
    } else if (!part.empty() && part != ".") {
      buffer[size++] = '/';
      size += part.copy(buffer + size, part.size());
    }
  }
  return {buffer, size};
}

bool is_at_or_below(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

bool exists(const char* path) { return access(path, F_OK) == 0; }

/// No bundle has a trust store, so the system's stands in for one that the node lacks.
const char* or_systems_trust_store(const char* path) {
  using Places = std::array<const char*, 2>;
  constexpr Places for_java{"/etc/ssl/certs/java/cacerts", "/etc/pki/java/cacerts"};
  constexpr Places as_pem{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"};
  const std::string_view name = path;
  const bool is_java = name.ends_with("/security/cacerts");
  const bool is_pem = name.ends_with("/cacert.pem") || name.ends_with("/ssl/cert.pem") ||
                      name.ends_with("/grpc/roots.pem");
  if ((!is_java && !is_pem) || exists(path)) return path;
  for (const char* place : is_java ? for_java : as_pem) {
    if (exists(place)) return place;
  }
  return path;
}

/// Likewise for the time zones of a prefix. Null if `path` is not among those that the node lacks.
const char* systems_time_zone(const char* path, char* buffer) {
  const char* rest = std::strstr(path, "/share/zoneinfo");
  constexpr std::string_view system = "/usr";
  if (rest == nullptr || system.size() + std::strlen(rest) >= PATH_MAX || exists(path))
    return nullptr;
  std::memcpy(buffer + system.copy(buffer, system.size()), rest, std::strlen(rest) + 1);
  return exists(buffer) ? buffer : nullptr;
}

std::string_view last_part(std::string_view path) { return path.substr(path.rfind('/') + 1); }

/// Of several with that name, the one that lies nearest to `user`.
const std::string* nearest(const std::vector<std::string>& libraries, std::string_view name,
                           std::string_view user) {
  const auto shared = [&](const std::string& path) {
    return std::ranges::mismatch(path, user).in1 - path.begin();
  };
  const std::string* best = nullptr;
  for (const std::string& path : libraries) {
    if (last_part(path) == name && (best == nullptr || shared(path) > shared(*best))) best = &path;
  }
  return best;
}

}  // namespace

const char* Redirects::file(const char* path, char* buffer) const {
  if (path == nullptr || path[0] != '/' || std::strlen(path) >= PATH_MAX) return path;
  if (const char* zone = systems_time_zone(path, buffer)) return zone;
  const std::string_view wanted = normalize(path, buffer);
  for (const auto& [original, copy] : copies) {
    if (!is_at_or_below(wanted, original)) continue;
    const std::string_view rest = wanted.substr(original.size());
    if (copy.size() + rest.size() >= PATH_MAX) return path;
    std::memmove(buffer + copy.size(), rest.data(), rest.size());
    buffer[copy.copy(buffer, copy.size()) + rest.size()] = '\0';
    return exists(buffer) ? buffer : or_systems_trust_store(path);
  }
  // Some libraries resolve a path part by part, so the folders above it have to exist too.
  for (const auto& [original, copy] : copies) {
    if (!is_at_or_below(original, wanted)) continue;
    if (copy.size() >= PATH_MAX || exists(path)) return path;
    std::string_view above = copy;
    for (auto parts =
             std::ranges::count(original.begin() + std::ssize(wanted), original.end(), '/');
         parts > 0 && above.rfind('/') > 0; --parts) {
      above = above.substr(0, above.rfind('/'));
    }
    buffer[above.copy(buffer, above.size())] = '\0';
    return buffer;
  }
  // A library that knows its own place looks in the bundle.
  return std::strstr(path, "/_prefix/") != nullptr ? or_systems_trust_store(path) : path;
}

const char* Redirects::library(const char* name, char* buffer) const {
  if (std::strchr(name, '/') == nullptr) {
    const std::string* found = nearest(libraries, name, "");
    return found != nullptr ? found->c_str() : nullptr;
  }
  if (file(name, buffer) == buffer) return buffer;
  // A library that has found its own place in the bundle may open another from there.
  if (name[0] != '/' || std::strlen(name) >= PATH_MAX) return nullptr;
  return std::ranges::count(libraries, normalize(name, buffer)) > 0 ? name : nullptr;
}

std::vector<std::string> Redirects::needs_of(const std::filesystem::path& library) const {
  if (libraries.empty() || !library.is_absolute()) return {};
  std::vector<std::string> all{library};
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows while it is walked
  for (std::size_t i = 0; i < all.size(); ++i) {
    for (const std::string& name : elf::read_shared_object(all[i]).needed) {
      if (std::ranges::count(all, name, last_part) > 0) continue;
      if (const std::string* found = nearest(libraries, name, all[i])) all.push_back(*found);
    }
  }
  all.erase(all.begin());
  return all;
}

}  // namespace bulkhead::isolation

#include "daemon/worker/loaded_code.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "daemon/bundle/classes.hpp"
#include "daemon/protocol/installation.hpp"
#include "daemon/worker/uplink.hpp"
#include "isolation/closure/system_libraries.hpp"
#include "isolation/elf/shared_object.hpp"

namespace bulkhead::worker {
namespace {

namespace fs = std::filesystem;

posix::Descriptor receive_pipe(const protocol::Assignment& assignment) {
  static const posix::Descriptor side(protocol::side_descriptor);
  return assignment.own_output ? posix::receive_descriptor(side) : posix::Descriptor();
}

/// A namespace's libc owns its copy from then on, since a plugin may close it.
int own_copy(const posix::Descriptor& pipe) {
  return pipe ? posix::checked(fcntl(pipe.get(), F_DUPFD_CLOEXEC, 0), "cannot copy a pipe") : -1;
}

bool is_bundled(const fs::path& library, const protocol::Namespace& space) {
  std::error_code gone;
  return std::ranges::any_of(space.bundled, [&](const std::string& path) {
    return path == library || fs::equivalent(path, library, gone);
  });
}

/// The names of glibc's unwinder, and of what its modules need, as libnss_systemd does libcap. The
/// loader lists a library after the one that brought it in.
std::set<std::string> brought_by_glibc(const std::vector<fs::path>& mapped) {
  std::set<std::string> names{"libgcc_s.so.1"};
  for (const fs::path& library : mapped) {
    if (!closure::is_glibc(library) && !names.contains(library.filename())) continue;
    try {
      const std::vector<std::string> needed = elf::read_shared_object(library).needed;
      names.insert(needed.begin(), needed.end());
    } catch (const std::runtime_error&) {
      continue;  // The node's packages have changed since it was loaded.
    }
  }
  return names;
}

std::string_view source_of(const fs::path& library, const protocol::Namespace& space,
                           const std::set<std::string>& for_glibc) {
  if (is_bundled(library, space)) return "bundle";
  if (closure::is_glibc(library) || for_glibc.contains(library.filename())) return "glibc";
  return closure::matches_any(library, space.exclude) ? "excluded" : "node";
}

}  // namespace

LoadedCode::LoadedCode(const protocol::Assignment& assignment, bool isolated)
    : assignment_(assignment),
      isolated_(isolated),
      output_(receive_pipe(assignment)),
      error_(receive_pipe(assignment)) {}

config::Registry LoadedCode::registry() const {
  config::Registry all;
  all.classes = bundle::builtin_classes(protocol::installation().builtins);
  for (const protocol::Namespace& space : assignment_.namespaces) {
    all.namespaces.push_back(space.name);
    for (const protocol::Library& library : space.libraries) {
      if (!library.plugin) continue;
      std::ranges::move(bundle::classes_of(library.path, space.name),
                        std::back_inserter(all.classes));
    }
  }
  return all;
}

isolation::LibrarySet& LoadedCode::load_set(isolation::LoadPlan plan) const {
  if (!isolated_) return isolation::load_plainly(std::move(plan));
  auto& set = isolation::load_isolated(std::move(plan), protocol::installation().runtime);
  for (const std::string& shortfall : set.shortfalls()) {
    send_log(assignment_.topology, "", 0, host::Level::warn,
             "this node's glibc is not what Bulkhead expects: " + shortfall);
  }
  return set;
}

void LoadedCode::load(const config::Graph& graph) {
  // The user's go first, so that without isolation their libraries are the ones that get loaded.
  for (const protocol::Namespace& space : assignment_.namespaces) {
    if (space.libraries.empty()) continue;
    isolation::LoadPlan plan{
        assignment_.topology, space.name,       {},
        own_copy(output_),    own_copy(error_), {space.redirects, space.on_demand},
        space.bundled};
    for (const protocol::Library& library : space.libraries) {
      plan.libraries.push_back({library.name, library.path});
    }
    own_[space.name] = &load_set(std::move(plan));
  }
  if (!graph.uses_builtins()) return;
  isolation::LoadPlan plan{.name = std::string(config::builtin_namespace)};
  for (const fs::path& file : protocol::installation().builtins) {
    const auto is_in_it = [&](const auto& vertex) { return vertex.type.library == file; };
    if (std::ranges::any_of(graph.vertices, is_in_it))
      plan.libraries.push_back({file.filename(), file});
  }
  static isolation::LibrarySet& builtins = load_set(plan);
  // In a shared worker, the set may have been loaded for a topology that needs others.
  for (const isolation::LibraryFile& library : plan.libraries) builtins.add(library);
  builtins_ = &builtins;
}

const bh_annotation* LoadedCode::annotation(const config::ClassInfo& type) const {
  const bool is_builtin = type.linker_namespace == config::builtin_namespace;
  const isolation::LibrarySet* set = is_builtin ? builtins_ : own_.at(type.linker_namespace);
  return reinterpret_cast<const bh_annotation*>(set->base(type.library) + type.record);
}

void LoadedCode::attach_thread() const {
  for (const auto& [name, set] : own_) set->attach_thread();
  if (builtins_ != nullptr) builtins_->attach_thread();
}

int LoadedCode::finalize() {
  for (const auto& [name, set] : own_) set->finalize();
  // A thread that was told to end, and not waited for, gets a moment.
  int left = 0;
  for (int moment = 0; moment < 20; ++moment) {
    left = 0;
    for (const auto& [name, set] : own_) left += set->leftovers();
    if (left == 0 || !assignment_.own_output) break;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return left;
}

void LoadedCode::report_libraries() {
  std::vector<std::vector<fs::path>> mapped;
  mapped.reserve(assignment_.namespaces.size());
  for (const protocol::Namespace& space : assignment_.namespaces) {
    mapped.push_back(own_.contains(space.name) ? own_.at(space.name)->mapped()
                                               : std::vector<fs::path>());
  }
  if (mapped == mapped_) return;
  mapped_ = std::move(mapped);

  std::vector<protocol::MappedLibrary> all;
  for (std::size_t i = 0; const protocol::Namespace& space : assignment_.namespaces) {
    const std::set<std::string> for_glibc = brought_by_glibc(mapped_[i]);
    for (const fs::path& library : mapped_[i++]) {
      const std::string_view source = source_of(library, space, for_glibc);
      all.push_back({space.name, library.filename(), std::string(source), library});
      if (source != "node" || !warned_.insert(library).second) continue;
      send_log(assignment_.topology, "", 0, host::Level::warn,
               fmt::format("{} came from this node and not from the bundle; bundle it, or list "
                           "\"{}\" under bundle.exclude",
                           library.string(), library.filename().string()));
    }
  }
  send_event(assignment_.topology, protocol::event::Libraries{std::move(all)});
}

}  // namespace bulkhead::worker

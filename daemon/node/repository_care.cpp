#include "daemon/node/repository_care.hpp"

namespace bulkhead::node {
namespace {

using nlohmann::json;

struct Use {
  std::uint64_t size = 0;
  std::set<std::string> names;
  std::set<std::string> topologies;
};

/// By every version that is kept.
std::map<bundle::Digest, Use> uses_of_files(Node& node) {
  std::map<bundle::Digest, Use> uses;
  for (const storage::Version& version : node.versions_in_use()) {
    // Not by decode_manifest: a limit that was lowered since must not hide a file that is needed.
    const json manifest = json::parse(version.manifest);
    for (const json& file : manifest.at("files")) {
      Use& use = uses[file.at("sha256")];
      use.size = file.at("size");
      use.names.insert(std::filesystem::path(file.at("path")).filename());
      use.topologies.insert(version.topology);
    }
  }
  return uses;
}

std::set<bundle::Digest> digests_in(const std::map<bundle::Digest, Use>& uses) {
  std::set<bundle::Digest> digests;
  for (const auto& [digest, use] : uses) digests.insert(digest);
  return digests;
}

json describe(const bundle::Digest& digest, const Use& use) {
  return {{"sha256", digest}, {"names", use.names}, {"topologies", use.topologies}};
}

}  // namespace

json list_repository(Node& node) {
  auto uses = uses_of_files(node);
  json files = json::array();
  std::uint64_t bytes = 0;
  for (const auto& [digest, size] : node.repository().local().list()) {
    files.emplace_back(describe(digest, uses[digest]))["size"] = size;
    bytes += size;
  }
  return {{"location", node.repository().local().location()},
          {"files", std::move(files)},
          {"bytes", bytes}};
}

json verify_repository(Node& node) {
  auto uses = uses_of_files(node);
  json damaged = json::array();
  repository::Sizes needed;
  for (const auto& [digest, use] : uses) needed[digest] = use.size;
  for (const repository::Damage& damage : node.repository().verify(needed)) {
    damaged.emplace_back(describe(damage.digest, uses[damage.digest]))
        .update({{"location", damage.location}, {"healed", damage.healed}});
  }
  return {{"files", node.repository().local().list().size()}, {"damaged", std::move(damaged)}};
}

json collect_garbage(Node& node) {
  const auto collected = node.repository().collect([&] { return digests_in(uses_of_files(node)); });
  return {{"removedFiles", collected.files}, {"removedBytes", collected.bytes}};
}

}  // namespace bulkhead::node

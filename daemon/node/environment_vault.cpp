#include "daemon/node/environment_vault.hpp"

#include <fmt/core.h>

#include <fstream>

#include "config/node_json.hpp"
#include "isolation/posix/descriptor.hpp"

namespace bulkhead::node {
namespace {

using nlohmann::json;

constexpr const char* sealed_key = "$sealed";

bool has_any(const std::string& text, const config::Masks& masks) {
  return std::ranges::any_of(
      masks, [&](const auto& mask) { return text.find(mask.second) != std::string::npos; });
}

json without_values(const json& whole, const config::Masks& masks) {
  if (!whole.is_structured()) return has_any(config::decode(whole).text, masks) ? json() : whole;
  json rest = whole.is_array() ? json::array() : json::object();
  for (const auto& member : whole.items()) {
    if (whole.is_array()) {
      rest.push_back(without_values(member.value(), masks));
    } else if (!has_any(member.key(), masks)) {
      rest[member.key()] = without_values(member.value(), masks);
    }
  }
  return rest;
}

}  // namespace

config::Masks masks_in(const json& definition) {
  const auto place = json::json_pointer("/config") / std::string(config::conceal_key);
  config::Masks masks;
  if (!definition.contains(place) || !definition[place].is_object()) return masks;
  for (const auto& member : definition[place].items()) {
    std::string value = config::decode(member.value()).text;
    if (!value.empty()) masks[member.key()] = std::move(value);
  }
  return masks;
}

EnvironmentVault::EnvironmentVault(std::filesystem::path file) : file_(std::move(file)) {
  std::filesystem::remove(posix::partial_name_of(file_));
  patches_ = read();
}

json EnvironmentVault::read() const {
  if (!std::filesystem::exists(file_)) return json::object();
  json patches = json::parse(std::ifstream(file_), nullptr, false);
  if (patches.is_object()) return patches;
  throw std::runtime_error(fmt::format(
      "{} is damaged or cannot be read\n  put a copy back, or remove it and submit again each "
      "topology that uses ${{ENV-NAME}}",
      file_.string()));
}

json EnvironmentVault::known_patches() const {
  json patches = read();
  patches.update(patches_);
  return patches;
}

storage::Version EnvironmentVault::seal(storage::Version version) {
  const json whole = json::parse(version.definition);
  const config::Masks masks = masks_in(whole);
  if (masks.empty()) return version;
  const json rest = without_values(whole, masks);
  const std::lock_guard lock(mutex_);
  json patches = known_patches();
  patches[version.digest] = json::diff(rest, whole);
  store(std::move(patches));
  version.definition = json{{sealed_key, rest}}.dump();
  return version;
}

json EnvironmentVault::definition_of(const storage::Version& version) const {
  json stored = json::parse(version.definition);
  if (!stored.contains(sealed_key)) return stored;
  const std::lock_guard lock(mutex_);
  const json patches = patches_.contains(version.digest) ? patches_ : read();
  if (patches.contains(version.digest)) return stored[sealed_key].patch(patches[version.digest]);
  throw std::runtime_error(
      fmt::format("{} lacks the values that version {} took from the environment\n"
                  "  put a copy of that file back and restart the topology, or submit it "
                  "again with --replace",
                  file_.string(), version.digest));
}

bool EnvironmentVault::is_empty() const {
  const std::lock_guard lock(mutex_);
  return patches_.empty() && !std::filesystem::exists(file_);
}

void EnvironmentVault::retain(const std::set<std::string>& digests) {
  const std::lock_guard lock(mutex_);
  const json known = known_patches();
  json needed = json::object();
  for (const std::string& digest : digests) {
    if (known.contains(digest)) needed[digest] = known[digest];
  }
  store(std::move(needed));
}

void EnvironmentVault::store(json patches) {
  if (patches.empty()) {
    std::filesystem::remove(file_);
  } else if (patches != read()) {
    posix::replace_file(file_, patches.dump());
  }
  patches_ = std::move(patches);
}

}  // namespace bulkhead::node

#include "daemon/repository/repository.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "daemon/logs/console.hpp"

namespace bulkhead::repository {
namespace {

namespace fs = std::filesystem;

/// Links where it can, so that bundles share their files on disk and in memory.
void lay_out(const bundle::Contents& contents, const FolderStore& store) {
  std::map<std::pair<Digest, bool>, fs::path> copies;
  for (const bundle::File& file : contents.manifest.files) {
    const fs::path& place = contents.places.at(file.path);
    fs::create_directories(place.parent_path());
    const auto copy = copies.find({file.digest, file.executable});
    std::error_code refused;
    if (copy != copies.end()) {
      fs::create_hard_link(copy->second, place, refused);
    } else if (!file.executable) {
      fs::create_hard_link(store.path_of(file.digest), place, refused);
    }
    if (refused || (copy == copies.end() && file.executable)) {
      copy_file(store.path_of(file.digest), place, file.executable ? 0555 : 0444);
      copies[{file.digest, file.executable}] = place;
    }
  }
  contents.make_empty_folders();
}

}  // namespace

Repository::Repository(std::string_view location, const std::vector<std::string>& backups)
    : local_(location) {
  for (const std::string& backup : backups)
    backups_.push_back(std::make_unique<FolderStore>(backup));
}

Lease Repository::lease(const bundle::Manifest& manifest) {
  auto sizes = std::make_shared<std::map<Digest, std::uint64_t>>();
  for (const bundle::File& file : manifest.files) sizes->emplace(file.digest, file.size);
  hold(sizes);
  return sizes;
}

void Repository::hold(const Lease& lease) {
  std::unique_lock lock(mutex_);
  std::erase_if(leases_, [](const auto& old) { return old.expired(); });
  leases_.emplace_back(lease);
  for (const auto& [digest, size] : *lease) garbage_.erase(digest);
  discarded_.wait(lock, [&] { return !lease->contains(discarding_); });
}

bool Repository::heal(const Digest& digest) {
  return std::ranges::any_of(backups_, [&](const auto& backup) {
    if (!backup->is_intact(digest)) return false;
    const auto incoming = local_.make_incoming();
    const VerifiedFile file{digest, incoming->path() / digest};
    if (!backup->fetch(digest, file.path) || bundle::digest_of(file.path) != digest) return false;
    local_.adopt({file});
    logs::print({"warn", fmt::format("restored the missing or damaged file {} from {}", digest,
                                     backup->location())});
    return true;
  });
}

std::vector<Digest> Repository::missing(const Lease& lease) {
  std::vector<Digest> lacking;
  for (const auto& [digest, size] : *lease) {
    if (!local_.is_intact(digest) && !heal(digest)) lacking.push_back(digest);
  }
  return lacking;
}

std::shared_ptr<Checkout> Repository::check_out(bundle::Manifest manifest, const fs::path& prefix,
                                                bool back_up) {
  const Lease held = lease(manifest);
  if (const std::vector<Digest> lacking = missing(held); !lacking.empty()) {
    throw std::runtime_error(fmt::format(
        "{} (SHA-256 {}) is missing or damaged in the repository {}, and in any backup\n"
        "  submit the topology again with --replace, which uploads it",
        std::ranges::find(manifest.files, lacking.front(), &bundle::File::digest)->path,
        lacking.front(), local_.location()));
  }
  for (const auto& backup : backups_) {
    std::vector<VerifiedFile> files;
    for (const auto& [digest, size] : *held) {
      if (back_up && !backup->is_intact(digest)) files.push_back({digest, local_.path_of(digest)});
    }
    backup->store(files);
  }
  auto checkout = std::make_shared<Checkout>(prefix);
  checkout->contents = bundle::Contents::below(std::move(manifest), checkout->folder.path());
  checkout->lease = held;
  lay_out(checkout->contents, local_);
  return checkout;
}

std::vector<Damage> Repository::verify(const std::set<Digest>& needed) {
  const std::lock_guard no_gc(upkeep_mutex_);
  auto all = std::make_shared<std::map<Digest, std::uint64_t>>(local_.list());
  for (const Digest& digest : needed) all->emplace(digest, 0);
  std::vector<Damage> found;
  std::vector<VerifiedFile> good;
  for (const auto& [digest, size] : *all) {
    const bool intact = local_.is_intact(digest);
    if (!intact) found.push_back({digest, local_.location(), heal(digest)});
    // Only what a submit has completed with is owed to the backups.
    if ((intact || found.back().healed) && needed.contains(digest)) {
      good.push_back({digest, local_.path_of(digest)});
    }
  }
  for (const auto& backup : backups_) {
    std::vector<VerifiedFile> owed = good;
    std::erase_if(owed, [&](const VerifiedFile& file) { return backup->is_intact(file.digest); });
    backup->store(owed);
    for (const VerifiedFile& file : owed) found.push_back({file.digest, backup->location(), true});
  }
  return found;
}

Collected Repository::collect(const std::function<std::set<Digest>()>& needed) {
  const std::lock_guard alone(upkeep_mutex_);
  // No lease can begin while the garbage is chosen. One that ends has been recorded in `needed`
  // before, if ever. One that begins later takes its files off the list.
  std::unique_lock lock(mutex_);
  garbage_ = local_.list();
  for (const auto& weak : leases_) {
    if (const Lease lease = weak.lock()) {
      for (const auto& [digest, size] : *lease) garbage_.erase(digest);
    }
  }
  for (const Digest& digest : needed()) garbage_.erase(digest);

  Collected collected;
  while (!garbage_.empty()) {
    const auto file = garbage_.extract(garbage_.begin());
    discarding_ = file.key();
    lock.unlock();
    const std::shared_ptr<void> done(nullptr, [&](void*) {
      lock.lock();
      discarding_.clear();
      discarded_.notify_all();
    });
    for (const auto& backup : backups_) backup->discard(file.key());
    local_.discard(file.key());
    ++collected.files;
    collected.bytes += file.mapped();
  }
  return collected;
}

}  // namespace bulkhead::repository

#include "daemon/repository/repository.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "daemon/logs/console.hpp"
#include "daemon/repository/s3_store.hpp"
#include "isolation/posix/scope_exit.hpp"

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
  contents.level_times();
}

}  // namespace

Repository::Repository(std::string_view location, const std::vector<std::string>& backups)
    : local_(location) {
  for (const std::string& backup : backups) {
    if (S3Store::is_url(backup)) {
      auto store = std::make_unique<S3Store>(backup);
      store->report_health();
      backups_.push_back(std::move(store));
    } else {
      backups_.push_back(std::make_unique<FolderStore>(backup));
    }
  }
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

std::string Repository::heal(Sizes& lacking) {
  std::string trouble;
  for (const auto& backup : backups_) {
    if (lacking.empty()) break;
    const auto incoming = local_.make_incoming();
    std::vector<VerifiedFile> files;
    try {
      for (const Digest& digest : backup->present(lacking)) {
        const fs::path path = incoming->path() / digest;
        if (backup->fetch(digest, path)) files.push_back({digest, path});
      }
    } catch (const std::runtime_error& error) {
      trouble = error.what();
      logs::print({"warn", trouble});
    }
    if (files.empty()) continue;
    local_.adopt(files);
    for (const VerifiedFile& file : files) lacking.erase(file.digest);
    logs::print({"info", fmt::format("files that were missing or damaged here, fetched from {}: {}",
                                     backup->location(), files.size())});
  }
  return trouble;
}

Sizes Repository::lacking_of(const Lease& lease, const Lease& upload) {
  std::set<Digest> intact;
  {
    const std::lock_guard lock(mutex_);
    if (auto found = found_intact_.extract(upload)) intact = std::move(found.mapped());
  }
  Sizes lacking = *lease;
  for (const Digest& digest : intact) {
    if (fs::exists(local_.path_of(digest))) lacking.erase(digest);
  }
  for (const Digest& digest : local_.present(lacking)) lacking.erase(digest);
  return lacking;
}

std::vector<Digest> Repository::missing(const Lease& lease) {
  Sizes lacking = lacking_of(lease, {});
  heal(lacking);
  std::vector<Digest> digests;
  const std::lock_guard lock(mutex_);
  std::erase_if(found_intact_, [](const auto& entry) { return entry.first.expired(); });
  for (const auto& [digest, size] : *lease) {
    if (lacking.contains(digest)) {
      digests.push_back(digest);
    } else {
      found_intact_[lease].insert(digest);
    }
  }
  return digests;
}

std::shared_ptr<Checkout> Repository::check_out(bundle::Manifest manifest, const fs::path& prefix,
                                                bool back_up, const Lease& upload) {
  const Lease held = lease(manifest);
  Sizes lacking = lacking_of(held, upload);
  if (const std::string trouble = heal(lacking); !lacking.empty()) {
    const Digest& first = lacking.begin()->first;
    const std::string missing =
        fmt::format("{} (SHA-256 {}) is missing or damaged in the repository {}, and ",
                    std::ranges::find(manifest.files, first, &bundle::File::digest)->path, first,
                    local_.location());
    if (!trouble.empty()) throw BackupFailure(missing + "a backup fails: " + trouble);
    throw std::runtime_error(
        missing + "in any backup\n  submit the topology again with --replace, which uploads it");
  }
  for (const auto& backup : backups_) {
    if (!back_up) break;
    const std::set<Digest> there = backup->present(*held);
    std::vector<VerifiedFile> files;
    for (const auto& [digest, size] : *held) {
      if (!there.contains(digest)) files.push_back({digest, local_.path_of(digest)});
    }
    backup->store(files);
  }
  auto checkout = std::make_shared<Checkout>(prefix);
  checkout->contents = bundle::Contents::below(std::move(manifest), checkout->folder.path());
  checkout->lease = held;
  lay_out(checkout->contents, local_);
  return checkout;
}

std::vector<Damage> Repository::verify(const Sizes& needed) {
  const std::lock_guard no_gc(upkeep_mutex_);
  Sizes all = needed;
  all.merge(local_.list());
  std::vector<Damage> found;
  std::vector<VerifiedFile> good;
  for (const auto& [digest, size] : all) {
    const bool intact = local_.is_intact(digest);
    if (!intact) {
      Sizes lacking{{digest, size}};
      heal(lacking);
      found.push_back({digest, local_.location(), lacking.empty()});
    }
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
    const posix::ScopeExit done([&] {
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

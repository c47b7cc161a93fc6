#include "daemon/bundle/archive.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>

#include <array>
#include <clocale>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "config/node_json.hpp"
#include "daemon/bundle/companions.hpp"
#include "isolation/posix/descriptor.hpp"
#include "isolation/posix/scratch_folder.hpp"

namespace bulkhead::bundle {
namespace {

namespace fs = std::filesystem;

constexpr const char* manifest_name = "manifest.json";
constexpr const char* yaml_name = "topology.yaml";
constexpr std::string_view files_prefix = "bundle/";
/// A larger bundle gets zlib's fastest level, since the usual one takes a second for each 16 MiB.
constexpr std::uint64_t most_compressed_well = 16 << 20;

/// libarchive takes names in the thread's locale, and ours are UTF-8 whatever the user's is.
class Utf8Locale {
 public:
  Utf8Locale() = default;
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;
  ~Utf8Locale() {
    uselocale(previous_);
    if (own_ != nullptr) freelocale(own_);
  }

 private:
  locale_t own_ = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  locale_t previous_ = uselocale(own_);
};

std::string reason_of(archive* handle) {
  const char* text = archive_error_string(handle);
  return text != nullptr ? text : "it ends early";
}

class Writer {
 public:
  /// `bytes` is how much there will be to compress.
  Writer(const posix::Descriptor& output, std::uint64_t bytes) {
    check(archive_write_set_format_zip(zip_.get()));
    if (bytes > most_compressed_well) {
      check(archive_write_set_format_option(zip_.get(), "zip", "compression-level", "1"));
    }
    check(archive_write_set_bytes_in_last_block(zip_.get(), 1));
    check(archive_write_open_fd(zip_.get(), output.get()));
  }

  void begin(const std::string& name, std::uint64_t size, bool executable) {
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                         archive_entry_free);
    // With no time set, every entry gets the format's first day, in any time zone.
    archive_entry_set_pathname(entry.get(), name.c_str());
    archive_entry_set_size(entry.get(), static_cast<la_int64_t>(size));
    archive_entry_set_mode(entry.get(), AE_IFREG | (executable ? 0755 : 0644));
    check(archive_write_header(zip_.get(), entry.get()));
  }

  void write(std::string_view bytes) {
    check(archive_write_data(zip_.get(), bytes.data(), bytes.size()));
  }

  void add_text(const std::string& name, std::string_view text) {
    begin(name, text.size(), false);
    write(text);
  }

  void close() { check(archive_write_close(zip_.get())); }

 private:
  void check(la_ssize_t result) const {
    if (result >= 0) return;
    throw std::system_error(archive_errno(zip_.get()), std::generic_category(),
                            "cannot write the bundle: " + reason_of(zip_.get()));
  }

  Utf8Locale locale_;
  std::unique_ptr<archive, int (*)(archive*)> zip_{archive_write_new(), archive_write_free};
};

class Reader {
 public:
  explicit Reader(const fs::path& file) : input_(posix::open_file(file)) {
    archive_read_support_format_zip_seekable(zip_.get());
    if (archive_read_open_fd(zip_.get(), input_.get(), buffer_.size()) != ARCHIVE_OK) damaged();
  }

  /// The name of the next file, or nothing at the end. Folders are passed over.
  std::optional<std::string> next() {
    for (;;) {
      archive_entry* entry = nullptr;
      const int result = archive_read_next_header(zip_.get(), &entry);
      if (result == ARCHIVE_EOF) return std::nullopt;
      if (result != ARCHIVE_OK || archive_entry_pathname(entry) == nullptr) damaged();
      std::string name = archive_entry_pathname(entry);
      if (archive_entry_filetype(entry) == AE_IFDIR) continue;
      check_path(name);
      if (archive_entry_filetype(entry) == AE_IFREG) return name;
      throw std::runtime_error(fmt::format("\"{}\" is a link or a device, and not a file", name));
    }
  }

  /// Stops as soon as the entry passes `most` bytes, whatever size it claims, and returns false.
  bool read(std::uint64_t most, const std::function<void(std::string_view)>& take) {
    for (;;) {
      const la_ssize_t size = archive_read_data(zip_.get(), buffer_.data(), buffer_.size());
      if (size < 0) damaged();
      if (size == 0) return true;
      if (std::cmp_greater(size, most)) return false;
      most -= size;
      take({buffer_.data(), static_cast<std::size_t>(size)});
    }
  }

  std::string read_text(const char* name, std::uint64_t most, const config::Limit& limit) {
    if (next() != name) {
      throw std::runtime_error(fmt::format("{} is not where `bulkhead pack` puts it", name));
    }
    std::string text;
    if (!read(most, [&](std::string_view piece) { text += piece; })) {
      throw std::runtime_error(limit.refusal(name));
    }
    return text;
  }

 private:
  [[noreturn]] void damaged() const {
    throw std::runtime_error("the zip is damaged: " + reason_of(zip_.get()));
  }

  Utf8Locale locale_;
  posix::Descriptor input_;
  std::unique_ptr<archive, int (*)(archive*)> zip_{archive_read_new(), archive_read_free};
  std::vector<char> buffer_ = std::vector<char>(128 << 10);
};

void extract(Reader& reader, const File& file, const fs::path& place) {
  fs::create_directories(place.parent_path());
  const auto output =
      posix::open_file(place, O_WRONLY | O_CREAT | O_EXCL, file.executable ? 0555 : 0444);
  Hasher hasher;
  const bool fits = reader.read(file.size, [&](std::string_view piece) {
    hasher.add(piece);
    posix::write_all(output, piece, place);
  });
  if (!fits) {
    throw std::runtime_error(fmt::format(
        "\"{}\" expands past the {} bytes that the manifest gives it", file.path, file.size));
  }
  if (const Digest actual = hasher.finish();
      actual != file.digest || fs::file_size(place) != file.size) {
    throw std::runtime_error(
        fmt::format("\"{}\" should have {} bytes with SHA-256 {}, and has {} with {}", file.path,
                    file.size, file.digest, fs::file_size(place), actual));
  }
}

bool is_ascii(std::string_view name) {
  return std::ranges::all_of(name, [](unsigned char byte) { return isascii(byte) != 0; });
}

/// Installed packages give a file several names with links. A zip holds it under the first.
bool is_stored_once(const File& file) {
  return file.path.starts_with(prefixes_folder) && !file.executable;
}

using Awaited = std::map<std::string, const File*>;

/// A letter such as "é" is one code point or two. macOS and libarchive each convert names to the
/// form that they prefer, so an entry with such a name is told by its content.
void extract_by_content(Reader& reader, const std::string& name, Awaited& awaited,
                        const fs::path& root) {
  std::uint64_t largest = 0;
  for (const auto& [listed, file] : awaited) {
    if (!is_ascii(listed)) largest = std::max(largest, file->size);
  }
  const posix::ScratchFolder scratch(root / ".entry-");
  const fs::path content = scratch.path() / "content";
  const auto output = posix::open_file(content, O_WRONLY | O_CREAT | O_EXCL);
  Hasher hasher;
  const bool fits = reader.read(largest, [&](std::string_view piece) {
    hasher.add(piece);
    posix::write_all(output, piece, content);
  });
  const Digest digest = hasher.finish();
  const std::uint64_t size = fs::file_size(content);
  const auto match = std::ranges::find_if(awaited, [&](const auto& entry) {
    return entry.second->digest == digest && entry.second->size == size && !is_ascii(entry.first);
  });
  if (!fits || match == awaited.end()) {
    throw std::runtime_error(
        fmt::format("\"{}\" is repeated, has been changed, or is not in the manifest", name));
  }
  const File& file = *match->second;
  fs::create_directories((root / file.path).parent_path());
  fs::permissions(content, fs::perms(file.executable ? 0555 : 0444));
  fs::rename(content, root / file.path);
  awaited.erase(match);
}

/// Hard links, so that the loader takes the names of one library for one file.
void link_further_names(const Manifest& manifest, Awaited& awaited, const fs::path& root) {
  std::map<Digest, const File*> extracted;
  for (const File& file : manifest.files) {
    if (is_stored_once(file) && !awaited.contains(std::string(files_prefix) + file.path)) {
      extracted.emplace(file.digest, &file);
    }
  }
  std::erase_if(awaited, [&](const auto& entry) {
    const File& file = *entry.second;
    const auto first = extracted.find(file.digest);
    if (!is_stored_once(file) || first == extracted.end()) return false;
    fs::create_directories((root / file.path).parent_path());
    std::error_code refused;
    fs::create_hard_link(root / first->second->path, root / file.path, refused);
    if (refused) fs::copy_file(root / first->second->path, root / file.path);
    return true;
  });
}

Packed unpack(Reader reader, const fs::path& root, const config::Limits& limits) {
  const std::string text =
      reader.read_text(manifest_name, largest_manifest(limits), limits.bundle_files);
  Manifest manifest = decode_manifest(config::parse_json(text, limits.yaml_depth), limits);
  Packed packed{reader.read_text(yaml_name, limits.yaml_bytes.value, limits.yaml_bytes),
                Contents::below(std::move(manifest), root)};

  Awaited awaited;
  for (const File& file : packed.contents.manifest.files) {
    awaited.emplace(std::string(files_prefix) + file.path, &file);
  }
  while (const auto name = reader.next()) {
    if (!is_ascii(*name)) {
      extract_by_content(reader, *name, awaited, root);
      continue;
    }
    const auto entry = awaited.extract(*name);
    if (!entry)
      throw std::runtime_error(fmt::format("\"{}\" is repeated, or not in the manifest", *name));
    extract(reader, *entry.mapped(), root / entry.mapped()->path);
  }
  link_further_names(packed.contents.manifest, awaited, root);
  if (!awaited.empty())
    throw std::runtime_error(fmt::format("\"{}\" is missing", awaited.begin()->first));
  packed.contents.make_empty_folders();
  packed.contents.level_times();
  return packed;
}

}  // namespace

bool is_archive(const fs::path& file) {
  // Reading a pipe here would take its first bytes away from the YAML reader.
  std::array<char, 4> magic{};
  if (fs::is_regular_file(file))
    std::ifstream(file, std::ios::binary).read(magic.data(), magic.size());
  return std::string_view(magic.data(), magic.size()) == "PK\3\4";
}

std::uint64_t write_archive(const fs::path& file, const Packed& packed) {
  const posix::ScratchFolder scratch(fs::absolute(file).parent_path() / ".bulkhead-pack-");
  const fs::path partial = scratch.path() / file.filename();
  const posix::Descriptor output = posix::open_file(partial, O_WRONLY | O_CREAT, 0666);
  std::set<Digest> digests;
  std::vector<File> stored;
  for (const File& entry : packed.contents.manifest.files) {
    if (!is_stored_once(entry) || digests.insert(entry.digest).second) stored.push_back(entry);
  }
  std::uint64_t bytes = 0;
  for (const File& entry : stored) bytes += entry.size;
  Writer writer(output, bytes);
  nlohmann::json manifest = encode(packed.contents.manifest);
  if (stored.size() < packed.contents.manifest.files.size()) manifest["format"] = second_format;
  writer.add_text(manifest_name, manifest.dump());
  writer.add_text(yaml_name, packed.yaml);
  for (const File& entry : stored) {
    writer.begin(std::string(files_prefix) + entry.path, entry.size, entry.executable);
    packed.contents.read(entry, [&](std::string_view piece) { writer.write(piece); });
  }
  writer.close();
  fs::rename(partial, file);
  return bytes;
}

Packed read_archive(const fs::path& file, const fs::path& root, const config::Limits& limits) {
  try {
    return unpack(Reader(file), root, limits);
  } catch (const std::exception& error) {
    throw std::runtime_error(fmt::format("cannot use {}: {}", file.string(), error.what()));
  }
}

}  // namespace bulkhead::bundle

#include "wrappers/host/discovery.hpp"

#include <bulkhead/abi.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <set>

#include "isolation/elf/shared_object.hpp"

namespace bulkhead::host {
namespace {

constexpr std::size_t record_alignment = 8;

struct Record {
  std::uint32_t kind;
  std::uint64_t address;
  std::string owner;
  AnnotatedStream named;  ///< a class's name and fields have the same form as a stream's
};

bool is_class(const Record& record) { return record.kind != BH_STREAM && record.kind != BH_CONFIG; }

[[noreturn]] void refuse(const std::filesystem::path& library, std::string_view fault) {
  throw std::runtime_error(fmt::format("{} {}", library.string(), fault));
}

std::vector<std::string> split_words(std::string_view text) {
  std::vector<std::string> words;
  for (auto end = text.find('\0'); end != std::string_view::npos; end = text.find('\0')) {
    words.emplace_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  return words;
}

std::vector<Record> read_records(const std::filesystem::path& library) {
  const auto section = elf::read_section(library, BH_ANNOTATION_SECTION);
  if (!section) return {};
  const std::string_view bytes = section->bytes;
  std::vector<Record> records;
  for (std::size_t at = 0; at + sizeof(bh_annotation) <= bytes.size(); at += record_alignment) {
    bh_annotation head{};
    std::memcpy(&head, &bytes[at], sizeof head);
    if (head.magic == 0) continue;
    if (head.magic != BH_ANNOTATION_MAGIC) refuse(library, "has a damaged annotation");
    if (head.abi_version == 0 || head.abi_version > BH_ABI_LATEST) {
      refuse(library, fmt::format("was built for ABI version {}, and this Bulkhead has version {}\n"
                                  "  rebuild it with this release's SDK, or upgrade Bulkhead",
                                  head.abi_version, BH_ABI_LATEST));
    }
    const std::string_view text = bytes.substr(at + sizeof head, head.text_size);
    const std::vector<std::string> words = split_words(text);
    const bool known = head.kind >= BH_SPOUT && head.kind <= BH_GROUPING &&
                       (head.kind != BH_CONFIG || words.size() == 3 || words.size() == 4);
    if (!known || text.size() != head.text_size || words.size() < 2 || words[1].empty()) {
      refuse(library, "has a damaged annotation");
    }
    if (head.kind != BH_CONFIG &&
        std::set(words.begin() + 2, words.end()).size() != words.size() - 2) {
      refuse(library, fmt::format("repeats a field in the annotation of \"{}\"", words[1]));
    }
    records.push_back(
        {head.kind, section->address + at, words[0], {words[1], {words.begin() + 2, words.end()}}});
    at += (sizeof head + text.size() - 1) / record_alignment * record_alignment;
  }
  return records;
}

}  // namespace

std::vector<AnnotatedClass> discover(const std::filesystem::path& library) {
  const std::vector<Record> records = read_records(library);
  std::vector<AnnotatedClass> classes;
  std::multimap<std::string, std::size_t> by_owner;
  // An annotation in a header is repeated by each source file that includes it.
  std::set<std::pair<std::string, std::string>> seen;
  for (const Record& record : records) {
    if (!is_class(record) || !seen.emplace(record.owner, record.named.name).second) continue;
    by_owner.emplace(record.owner, classes.size());
    classes.push_back(
        {record.kind, record.named.name, {{"default", record.named.fields}}, {}, record.address});
  }
  for (const Record& record : records) {
    if (is_class(record)) continue;
    const std::string subject =
        fmt::format("{} \"{}\"", record.kind == BH_STREAM ? "stream" : "key", record.named.name);
    auto [owner, end] = by_owner.equal_range(record.owner);
    if (owner == end) {
      refuse(library,
             fmt::format("declares {} for a type that is not annotated as a class", subject));
    }
    for (; owner != end; ++owner) {
      AnnotatedClass& type = classes[owner->second];
      auto& known = record.kind == BH_STREAM ? type.streams : type.keys;
      const auto same = std::ranges::find(known, record.named.name, &AnnotatedStream::name);
      if (same == known.end()) {
        known.push_back(record.named);
      } else if (*same != record.named) {
        refuse(library,
               fmt::format("declares {} of \"{}\" twice, differently", subject, type.name));
      }
    }
  }
  return classes;
}

}  // namespace bulkhead::host

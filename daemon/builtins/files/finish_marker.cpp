#include "finish_marker.hpp"

#include <fstream>

namespace bulkhead::builtins {

FinishMarker FinishMarker::read(const std::filesystem::path& file, const std::string& owner) {
  std::ifstream in(file, std::ios::binary);
  std::vector<std::string> words;
  for (std::uint16_t size = 0; in >> size && in.ignore();)
    in.read(words.emplace_back(size, '\0').data(), size);
  if (words.size() < 2 || words[0] != owner) return {};
  FinishMarker marker{owner, words[1]};
  for (std::size_t i = 2; i + 2 < words.size(); i += 3)
    marker.parts.push_back({file.parent_path() / words[i], std::stoll(words[i + 1]), words[i + 2]});
  return marker;
}

void FinishMarker::write(const std::filesystem::path& file) const {
  const std::filesystem::path partial = file.string() + PartFile::hidden_suffix(owner);
  const File opened(partial, O_WRONLY | O_CREAT | O_TRUNC);
  std::string text;
  const auto put = [&](const std::string& word) {
    text.append(std::to_string(word.size())).append(" ").append(word);
  };
  put(owner);
  put(digest);
  for (const PartFile& part : parts) {
    put(part.path.filename());
    put(std::to_string(part.length));
    put(part.trailer);
  }
  errno = ENOSPC;
  if (::write(opened.descriptor(), text.data(), text.size()) != std::ssize(text) ||
      fdatasync(opened.descriptor()) != 0)
    opened.fail("cannot write");
  std::filesystem::rename(partial, file);
  sync_names_in(file.parent_path());
}

}  // namespace bulkhead::builtins

#include "config/text_file.hpp"

#include <array>
#include <fstream>

#include "config/diagnostics.hpp"

namespace bulkhead::config {

std::string read_text(const std::filesystem::path& file, const Limit& size) {
  const Location whole{std::make_shared<const std::string>(file.string())};
  std::ifstream input(file, std::ios::binary);
  std::string text;
  std::array<char, 1 << 16> block{};
  while (input.read(block.data(), block.size()).gcount() > 0) {
    text.append(block.data(), input.gcount());
    if (text.size() > size.value) Diagnostics().fatal(whole, size.refusal("the file"));
  }
  if (!input.eof()) {
    Diagnostics().fatal(whole, "cannot read it: " + std::generic_category().message(errno));
  }
  return text;
}

}  // namespace bulkhead::config

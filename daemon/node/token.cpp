#include "daemon/node/token.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/trim.hpp>

#include "config/text_file.hpp"
#include "isolation/posix/descriptor.hpp"

namespace bulkhead::node {

std::string random_text() {
  std::array<unsigned char, 32> bytes{};
  posix::checked(getentropy(bytes.data(), bytes.size()), "cannot get random bytes");
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

std::string read_token(const std::filesystem::path& file) {
  std::string token(4096, '\0');
  token.resize(posix::read_some(posix::open_file(file), token, file));
  if (token.starts_with(config::byte_order_mark)) token.erase(0, config::byte_order_mark.size());
  boost::trim(token);
  if (token.empty() || !std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; })) {
    throw std::runtime_error(file.string() + " must hold a token: one word of printable ASCII");
  }
  return token;
}

void create_token(const std::filesystem::path& file) {
  if (!std::filesystem::exists(file)) posix::replace_file(file, random_text() + '\n');
}

}  // namespace bulkhead::node

#include "daemon/bundle/digest.hpp"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <array>

#include "isolation/posix/descriptor.hpp"

namespace bulkhead::bundle {
namespace {

constexpr std::size_t digest_bytes = 32;

void require(bool succeeded) {
  if (!succeeded) throw std::runtime_error("OpenSSL cannot compute SHA-256");
}

}  // namespace

bool is_digest(std::string_view text) {
  return text.size() == 2 * digest_bytes &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

Hasher::Hasher() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  require(context_ && EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) == 1);
}

void Hasher::add(std::string_view bytes) {
  require(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1);
}

Digest Hasher::finish() {
  std::array<unsigned char, digest_bytes> bytes{};
  require(EVP_DigestFinal_ex(context_.get(), bytes.data(), nullptr) == 1);
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

void read_pieces(const std::filesystem::path& file,
                 const std::function<void(std::string_view)>& take) {
  const posix::Descriptor input = posix::open_file(file);
  std::array<char, 128 << 10> buffer;
  while (const std::size_t size = posix::read_some(input, buffer, file))
    take({buffer.data(), size});
}

Digest digest_of(const std::filesystem::path& file) {
  Hasher hasher;
  read_pieces(file, [&](std::string_view piece) { hasher.add(piece); });
  return hasher.finish();
}

}  // namespace bulkhead::bundle

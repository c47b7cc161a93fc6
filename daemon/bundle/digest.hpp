#pragma once

#include <openssl/types.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>

namespace bulkhead::bundle {

/// SHA-256, as 64 lower-case hexadecimal digits.
using Digest = std::string;

bool is_digest(std::string_view text);

class Hasher {
 public:
  Hasher();

  void add(std::string_view bytes);
  Digest finish();

 private:
  std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context_;
};

/// Passes a file to `take` piece by piece, so that its size does not matter.
void read_pieces(const std::filesystem::path& file,
                 const std::function<void(std::string_view)>& take);

Digest digest_of(const std::filesystem::path& file);

}  // namespace bulkhead::bundle

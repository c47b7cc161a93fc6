#include <zlib.h>

#include "exercise.hpp"

std::string work_with_library() {
  const std::vector<Bytef> original(100'000, 'z');
  std::vector<Bytef> packed(compressBound(original.size()));
  std::vector<Bytef> unpacked(original.size());
  uLongf packed_size = packed.size();
  uLongf unpacked_size = unpacked.size();
  EXPECT(compress(packed.data(), &packed_size, original.data(), original.size()) == Z_OK &&
         packed_size < 1'000);
  EXPECT(uncompress(unpacked.data(), &unpacked_size, packed.data(), packed_size) == Z_OK &&
         unpacked == original);
  EXPECT(std::string(zlibVersion()) == ZLIB_VERSION);
  return zlibVersion();
}

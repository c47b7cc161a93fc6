#include <zstd.h>

#include "exercise.hpp"

std::string work_with_library() {
  const std::string original(2'000'000, 'z');
  std::string packed(ZSTD_compressBound(original.size()), '\0');
  const std::unique_ptr<ZSTD_CCtx, std::size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(),
                                                                        ZSTD_freeCCtx);
  EXPECT(!ZSTD_isError(ZSTD_CCtx_setParameter(context.get(), ZSTD_c_nbWorkers, 2)));
  const std::size_t size =
      ZSTD_compress2(context.get(), packed.data(), packed.size(), original.data(), original.size());
  std::string unpacked(original.size(), '\0');
  EXPECT(ZSTD_decompress(unpacked.data(), unpacked.size(), packed.data(), size) ==
             original.size() &&
         unpacked == original);
  return ZSTD_versionString();
}

#include "daemon/bundle/archive.hpp"

#include "tests/fuzz/input_file.hpp"

/// Whatever comes of it, nothing may appear beside the folder that it is unpacked into.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  namespace fs = std::filesystem;
  const InputFile input(data, size);
  const fs::path root = input.folder.path() / "root";
  fs::create_directory(root);
  refusal_is_fine([&] {
    bulkhead::bundle::read_archive(input.path, root,
                                   bulkhead::config::Limits::with({"bundle-bytes=1MiB"}));
  });
  if (std::distance(fs::directory_iterator(input.folder.path()), {}) != 2) std::abort();
  return 0;
}

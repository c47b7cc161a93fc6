#include "daemon/bundle/manifest.hpp"

#include <nlohmann/json.hpp>

#include "config/node_json.hpp"
#include "tests/fuzz/input_file.hpp"

/// What is accepted must stay inside its folder, and be written back as it was read.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace bulkhead;
  return refusal_is_fine([&] {
    const config::Limits limits;
    const auto manifest = bundle::decode_manifest(
        config::parse_json({reinterpret_cast<const char*>(data), size}, limits.yaml_depth), limits);
    for (const bundle::File& file : manifest.files) {
      if (!(std::filesystem::path("/root") / file.path)
               .lexically_normal()
               .string()
               .starts_with("/root/"))
        std::abort();
    }
    if (encode(bundle::decode_manifest(encode(manifest), limits)) != encode(manifest)) std::abort();
  });
}

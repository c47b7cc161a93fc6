#include "isolation/elf/shared_object.hpp"
#include "tests/fuzz/input_file.hpp"
#include "wrappers/host/discovery.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const InputFile input(data, size);
  refusal_is_fine([&] { bulkhead::elf::read_shared_object(input.path); });
  return refusal_is_fine([&] { bulkhead::host::discover(input.path); });
}

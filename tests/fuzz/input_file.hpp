#pragma once

#include <fstream>

#include "isolation/posix/scratch_folder.hpp"

/// The fuzzer's input as a file, in a folder that goes when this does.
struct InputFile {
  InputFile(const std::uint8_t* data, std::size_t size) {
    std::ofstream(path, std::ios::binary)
        << std::string_view(reinterpret_cast<const char*>(data), size);
  }

  bulkhead::posix::ScratchFolder folder{std::filesystem::temp_directory_path() / "bulkhead-fuzz-"};
  std::filesystem::path path = folder.path() / "input";
};

/// A reader may refuse its input with a runtime_error, and must do nothing worse.
template <class Read>
int refusal_is_fine(Read read) {
  try {
    read();
  } catch (const std::runtime_error&) {
    return 0;
  }
  return 0;
}

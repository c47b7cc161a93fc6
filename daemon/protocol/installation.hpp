// Where the parts of this installation are, found from the running program.
#pragma once

#include <filesystem>

namespace bulkhead::protocol {

struct Installation {
  std::filesystem::path worker;
  std::filesystem::path runtime;
  std::filesystem::path builtins;
};

const Installation& installation();

}  // namespace bulkhead::protocol

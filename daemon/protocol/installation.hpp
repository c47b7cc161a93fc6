// Where the parts of this installation are, found from the running program.
#pragma once

#include <filesystem>

namespace bulkhead::protocol {

struct Installation {
  std::filesystem::path worker;
  std::filesystem::path runtime;
  std::filesystem::path builtins;
  std::filesystem::path keeper;
  std::filesystem::path shared;  ///< the schema, and the template of a project
};

const Installation& installation();

}  // namespace bulkhead::protocol

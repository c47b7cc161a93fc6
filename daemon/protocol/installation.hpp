// The paths of this installation's programs and libraries, found relative to the running program.
#pragma once

#include <filesystem>
#include <stdexcept>
#include <vector>

namespace bulkhead::protocol {

struct Installation {
  std::filesystem::path worker;
  std::filesystem::path runtime;
  std::vector<std::filesystem::path> builtins;
  std::filesystem::path keeper;
  std::filesystem::path shared;  ///< the schema, and the template of a project
  std::filesystem::path state_reader;
  std::filesystem::path rocksdb;        ///< the library that links it
  std::filesystem::path sandbox;        ///< the program that confines another
  std::filesystem::path kafka_clients;  ///< for a topology with a changelog
  std::filesystem::path symbolizer;     ///< the library that names the frames of a crash
};

const Installation& installation();

/// The variable in which a supervisor tells a worker which release it expects.
constexpr const char* release_variable = "BULKHEAD_RELEASE";
std::string_view release();

class Superseded : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Throws Superseded if a worker would not be made of the files that were there at the first call.
void require_same_installation();

}  // namespace bulkhead::protocol
